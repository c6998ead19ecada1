"""Writes each target's first inputs, from the examples, the docs and the tests' folders.

Usage: seeds.py EPIGRID CORPUS
"""

import re
import struct
import subprocess
import sys
import tempfile
import zlib
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).parent.parent
EXAMPLES = ROOT / "experiments"
CHECKSUM_BYTES = 8
DATES = ["2024-03-{}", "{}.03.2024", "3/{}/24", "Friday, {} March 2024", "令和6年3月{}日", "2024-W{}", "453{}", "{}"]
SMALL_CALIBRATION = ["size=16", "particles=10", "max_runs=60", "project=2"]
SMALL_SWEEPS = [
    "replicas = { min = 2, max = 4, of = 'attack_rate', within = 0.01 }\nsweep.p_infect = [0.1, 0.2]",
    "replicas = 2\nmax_steps = 300\nparams.p_import = 0.1\nparams.immune_steps = 1\noutput.series.every = 40",
    "design = { kind = 'saltelli', samples = 2 }\nsweep.p_infect = { from = 0.1, to = 0.2 }",
]


def experiments() -> Iterator[bytes]:
    yield from (path.read_bytes() for path in EXAMPLES.rglob("*.toml"))
    for page in (ROOT / "docs").rglob("*.md"):
        yield from re.findall(rb"```toml\n(.*?)```", page.read_bytes(), re.DOTALL)


def png(color_type: int, samples: int, depth: int) -> bytes:
    """A white picture of 4 by 3 pixels. It is not compressed, so that a changed byte is a changed pixel."""
    header = struct.pack(">IIBBBBB", 4, 3, depth, color_type, 0, 0, 0)
    rows = (b"\0" + b"\xff" * (4 * samples * depth // 8)) * 3
    palette = [(b"PLTE", b"\xff" * 12), (b"tRNS", b"\0\x80")] if color_type == 3 else []
    chunks = [(b"IHDR", header), *palette, (b"IDAT", zlib.compress(rows, 0)), (b"IEND", b"")]
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(data)) + kind + data + bytes(4) for kind, data in chunks
    )


def maps() -> Iterator[bytes]:
    yield from [b"# A map\nssi\n.rs\nses\n", b"Title\n0,0.5\n1,25%\n", b"0;0,5\n1;1\n", "ss\r\nis".encode("utf-16")]
    yield from (png(*kind) for kind in [(0, 1, 2), (0, 1, 16), (2, 3, 8), (3, 1, 2), (4, 2, 8), (6, 4, 16)])
    for item in ["|u1", ">i2", "<f4", "<f8"]:
        header = f"{{'descr': '{item}', 'fortran_order': False, 'shape': (2, 3), }}\n".encode()
        yield b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header + bytes(6 * int(item[-1]))


def tables(calibration: Path) -> Iterator[bytes]:
    yield from (path.read_bytes()[:200] for path in (EXAMPLES / "points").iterdir())
    yield b"Title\np_infect;size;offset;weight\n0,1;8;-2;0,75\n20 %;9;3;0,25\n"
    yield (calibration / "posterior.parquet").read_bytes()


def counts() -> Iterator[bytes]:
    for date in DATES:
        rows = "".join(f'"{date.format(day)}",{day * day},a\n' for day in range(11, 16))
        yield from (bytes([reading]) + f"date,cases,place\n{rows}Total,855\n".encode() for reading in range(6))


def studies() -> Iterator[bytes]:
    yield from [b"1 + x * cos(2 * pi * t / 365)", b"max(active, 1) ^ -0.5 >= `x`", b"day,x\n1,0.5\n4,2\n"]
    yield b"day;x\n2020-03-01;0,5\n2020-03-04;2\n"


def bundle(folder: Path) -> bytes:
    """A folder's private files without their checksums, as the target `folder` takes them."""
    return b"".join(
        f"\n==> {path.name}\n".encode() + path.read_bytes()[: None if path.suffix == ".input" else -CHECKSUM_BYTES]
        for path in sorted((folder / ".epigrid").iterdir())
    )


def make_folders(epigrid: str, scratch: Path) -> list[Path]:
    """More kinds of results than the tests keep, a calibration first."""
    commands = [["calibrate", str(EXAMPLES / "calibrate.toml"), *(f"--set={value}" for value in SMALL_CALIBRATION)]]
    for index, sweep in enumerate(SMALL_SWEEPS):
        (scratch / f"{index}.toml").write_text(f"model = 'sir'\nparams.size = 8\n{sweep}")
        commands.append(["run", str(scratch / f"{index}.toml")])
    folders = [scratch / str(index) for index in range(len(commands))]
    for command, folder in zip(commands, folders, strict=True):
        subprocess.run([epigrid, *command, "--out", folder], check=True, capture_output=True)
    return folders


def main(epigrid: str, corpus: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        released = [private.parent for private in ROOT.glob("crates/cli/tests/fixtures/**/.epigrid")]
        folders = make_folders(epigrid, Path(scratch)) + released
        seeds = {
            "experiment": experiments(),
            "map": maps(),
            "table": tables(folders[0]),
            "counts": counts(),
            "study": studies(),
            "folder": (bundle(folder) for folder in folders),
        }
        for target, inputs in seeds.items():
            Path(corpus, target).mkdir(parents=True, exist_ok=True)
            for index, seed in enumerate(inputs):
                Path(corpus, target, f"seed-{index}").write_bytes(seed)


if __name__ == "__main__":
    main(*sys.argv[1:])
