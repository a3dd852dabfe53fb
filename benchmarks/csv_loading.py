"""Loading a large CSV file, against polars' bare read of it: time and peak memory.

    .venv/bin/python -m benchmarks.csv_loading [--mb 500] [--only plain] [--against FOLDER]

Loading is all that the reading process does: it splits, types and checks the table, profiles and hashes it, and
writes it as Parquet. The upload adds HTTP and the store, through a real service. Each time is the best of `--repeats`.
With `--against`, the peer is the loading of another version, such as one that `git archive` has put in that folder,
and each figure is the median.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

from tests.support.service import serving

ROWS_A_PIECE = 20_000
DIALECTS = {
    "plain": {},
    "quoted": {"quote_style": "non_numeric", "line_terminator": "\r\n", "null_value": "NA"},
    "german": {"separator": ";", "decimal_comma": True, "date_format": "%d.%m.%Y"},
}
# Each in a new process, so that its peak memory is its own.
MEASURE = """
import json, re, sys, time
from pathlib import Path
import polars as pl
from foldwise.schemas.datasets import ReadOptions
from foldwise.settings import Settings
from foldwise.tables.limits import Limits
from foldwise.tables.reader_process import convert
path, start, start_cpu = Path(sys.argv[1]), time.perf_counter(), time.process_time()
{}
peak = 1024 * int(re.search(r"VmHWM:\\s*(\\d+)", Path("/proc/self/status").read_text())[1])
print(json.dumps([time.perf_counter() - start, time.process_time() - start_cpu, peak]))
"""
LOAD = "convert(path, path.with_name('table'), ReadOptions(), Limits.of(Settings()))"


def write_table(path, megabytes, dialect):
    random, n, written = np.random.default_rng(0), ROWS_A_PIECE, 0
    with path.open("wb") as file:
        while file.tell() < megabytes * 1e6:
            piece = {
                "id": np.arange(written, written + n),
                "age": random.integers(18, 90, n),
                **{f"x{place}": random.normal(size=n).round(6) for place in range(4)},
                "amount": pl.Series(random.lognormal(3, 1, n).round(2)).scatter(random.integers(n, size=100), None),
                "sector": random.choice(["Private", "Self-employed", "Federal government"], n),
                "day": pl.Series(random.integers(18_000, 20_000, n)).cast(pl.Date),
                "label": random.choice(["yes", "no"], n),
            }
            pl.DataFrame(piece).write_csv(file, include_header=not written, **dialect)
            written += n
    return written


def measure(statement, path, tree=None):
    environment = os.environ | ({"PYTHONPATH": str(tree / "service")} if tree else {})
    return json.loads(subprocess.check_output([sys.executable, "-c", MEASURE.format(statement), path], env=environment))


def compare_versions(arguments):
    print("| file | seconds | CPU seconds | peak memory in GB |")
    print("|---" * 4 + "|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        for name in [arguments.only] if arguments.only else DIALECTS:
            write_table(path, arguments.mb, DIALECTS[name])
            rounds = [[measure(LOAD, path), measure(LOAD, path, arguments.against)] for _ in range(arguments.repeats)]
            pairs = zip(*np.median(rounds, axis=0) / [1, 1, 1e9], strict=True)
            print(f"| {name} |", *(f"{ours:.2f} / {theirs:.2f} = {ours / theirs:.2f} |" for ours, theirs in pairs))


def time_upload(api, path, n_rows):
    start = time.perf_counter()
    with path.open("rb") as file:
        assert api.upload(iter(lambda: file.read(2**20), b""))["n_rows"] == n_rows
    return time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mb", type=float, default=500)
    parser.add_argument("--repeats", type=int, default=2)
    parser.add_argument("--only", choices=DIALECTS)
    parser.add_argument("--against", type=Path)
    arguments = parser.parse_args()
    if arguments.against:
        compare_versions(arguments)
        return
    print("| file | polars | loading | ratio | of CPU time | upload | ratio | peak memory | of the file's size |")
    print("|---" * 9 + "|")
    with tempfile.TemporaryDirectory() as folder, serving({"data_dir": folder}, workers=0) as api:
        path = Path(folder) / "table.csv"
        for name in [arguments.only] if arguments.only else DIALECTS:
            dialect = DIALECTS[name]
            n_rows = write_table(path, arguments.mb, dialect)
            told = {key: value for key, value in dialect.items() if key in ("separator", "decimal_comma")}
            bare = f"pl.read_csv(path, null_values={dialect.get('null_value')!r}, **{told})"
            rounds = [
                [*measure(bare, path), *measure(LOAD, path), time_upload(api, path, n_rows)]
                for _ in range(arguments.repeats)
            ]
            peer, peer_cpu, _, ours, ours_cpu, _, upload = np.min(rounds, axis=0)
            peak = np.max(rounds, axis=0)[5]
            print(
                f"| {name} | {peer:.1f} s | {ours:.1f} s | {ours / peer:.1f} | {ours_cpu / peer_cpu:.1f} "
                f"| {upload:.1f} s | {upload / peer:.1f} | {peak / 1e9:.2f} GB | {peak / path.stat().st_size:.1f} |"
            )


if __name__ == "__main__":
    main()
