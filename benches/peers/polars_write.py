"""Times polars writing a table that is already in memory as Parquet with snappy.

Usage: polars_write.py FOLDER_OF_PARQUET_FILES FILE_TO_WRITE
"""

import json
import sys
import time
from pathlib import Path

import polars as pl


def main(folder: str, file: str) -> None:
    table = pl.read_parquet(sorted(Path(folder).glob("*.parquet")))
    started = time.perf_counter()
    table.write_parquet(file, compression="snappy")
    seconds = time.perf_counter() - started
    print(json.dumps({"seconds": seconds, "bytes": Path(file).stat().st_size, "rows": table.height}))


if __name__ == "__main__":
    main(*sys.argv[1:])
