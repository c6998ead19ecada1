"""Measures the cell-steps per second of epigrid and of its peers on each workload, and their ratios.

epigrid's time covers its whole process, including writing Parquet. A peer's excludes start-up, compilation and output.
"""

import argparse
import statistics
from typing import NamedTuple

import harness


class Peer(NamedTuple):
    name: str
    script: str
    flags: tuple[str, ...] = ()


JAX = Peer("JAX", "sir_jax.py")
NUMBA = Peer("Numba", "numba_run.py")
STENCIL = Peer("Numba stencil", "numba_run.py", ("--method", "stencil-threaded"))
NUMPY = Peer("NumPy", "sir_numpy.py")

# For each workload: the peers that can be fastest, then the slow ones. The slowest run only a share of the replicas.
PEERS: dict[str, tuple[list[Peer], list[Peer]]] = {
    "sir-sweep": (
        [JAX, NUMBA],
        [
            NUMPY._replace(flags=("--share", "0.1")),
            Peer("epiworld", "sir_epiworld.py", ("--share", "0.01")),
            Peer("Mesa", "sir_mesa.py", ("--share", "0.01")),
        ],
    ),
    "sir-large": ([JAX], [NUMBA, STENCIL, NUMPY]),
    "sir-endemic": ([JAX], [NUMBA, STENCIL, NUMPY]),
    "sir-many": ([NUMBA], []),
    "town-sweep": ([NUMBA], []),
    "walkers-sweep": ([NUMBA], []),
    "walkers-large": ([NUMBA], []),
    "walkers-sparse": ([NUMBA], []),
    "landscape-country": ([Peer("Numba with SciPy's FFT", "landscape_country.py")], []),
    "landscape-invasion": ([Peer("Numba", "landscape_invasion.py")], []),
}
# These workloads write `sir` as a `custom` model, so their peer is epigrid's own `sir`.
SIR_PEERS = {"custom-sweep": "sir-sweep", "custom-endemic": "sir-endemic"}


def run_once(workload: str, args: argparse.Namespace) -> harness.Measurement:
    return harness.run_workload(workload, args.threads, args.backend)


def median_rate(runs: list[harness.Measurement]) -> float:
    return statistics.median(float(run.report["cell_steps"]) / run.seconds for run in runs)


def row(workload: str, args: argparse.Namespace) -> list[str]:
    """Measures epigrid both before and after the peers, so that a drift in the machine's speed affects both."""
    own, rates = [run_once(workload, args) for _ in range(args.repeats // 2)], {}
    if workload in SIR_PEERS:
        rates["`sir`"] = median_rate([run_once(SIR_PEERS[workload], args) for _ in range(args.repeats)])
    else:
        fast, slow = PEERS[workload]
        for peer in fast + (slow if args.all_peers else []):
            report = harness.peer(
                peer.script, harness.workload_path(workload), "--threads", args.threads, *peer.flags
            ).report
            rates[peer.name] = report["cell_steps"] / report["seconds"]
    own += [run_once(workload, args) for _ in range(args.repeats - len(own))]

    rate, seconds = median_rate(own), statistics.median(run.seconds for run in own)
    ranked = sorted(rates.items(), key=lambda named: -named[1])
    peers = (f"{name} {other / 1e9:.3g} ({rate / other:,.{1 if rate > other else 2}f}×)" for name, other in ranked)
    memory = max(run.peak_mebibytes for run in own)
    return [f"`{workload}`", f"{seconds:.2f}", f"{memory:.0f}", f"{rate / 1e9:.3g}", ", ".join(peers)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", help=f"some of {', '.join([*PEERS, *SIR_PEERS])}; by default all")
    parser.add_argument("--threads", default="2")
    parser.add_argument("--backend", default="auto")
    parser.add_argument("--repeats", type=int, default=5, help="how often epigrid runs; the median counts")
    parser.add_argument("--all-peers", action="store_true", help="also run the peers that are never the fastest")
    args = parser.parse_args()
    if unknown := set(args.workloads) - {*PEERS, *SIR_PEERS}:
        parser.error(f"there is no workload {unknown.pop()}")
    header = ["Workload", "Seconds", "MiB", "G cell-steps/s", "Peers, fastest first (epigrid's ratio to each)"]
    harness.print_table(header, (row(workload, args) for workload in args.workloads or [*PEERS, *SIR_PEERS]))


if __name__ == "__main__":
    main()
