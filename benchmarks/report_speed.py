"""Times the writing of the report alone, imports included, for a candidate that steers and sometimes overspends.

python benchmarks/report_speed.py [--decisions 2000 100000] [--keep FOLDER]
"""

import argparse
import json
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from invented_logs import BRANDS, DECISIONS_AN_EPISODE, episode, write_config
from scale import WATCHOA

RUNS = 5


def write_project(folder, decisions):
    write_config(folder, {"old": "old.jsonl", "new": "new.jsonl"})
    for side in ("old", "new"):
        with (folder / f"{side}.jsonl").open("w") as log:
            for task in range(decisions // DECISIONS_AN_EPISODE // 2):
                line = re.sub("color [a-z ]+? and size", "size", json.dumps(episode(task, side)))
                steers = side == "new" and task % 2
                print(line.replace("search[", f"search[{BRANDS[0]} ") if steers else line, file=log)


def write_once(results):
    """In a process of its own, which has done what a run has done by then: opened the file and queried it."""
    from watchoa_assets.store.published import open_published

    with open_published(results / "audit.duckdb") as published:
        published.seal()
        import watchoa_assets.stats.comparison  # noqa: F401

        published.dicts("SELECT ?", [1])
        started = time.perf_counter(), time.process_time()
        from watchoa_assets.report.files import write_report

        write_report(published, results, ["old", "new"], ["old__new"])
        print(json.dumps([time.perf_counter() - started[0], time.process_time() - started[1]]))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--decisions", type=int, nargs="*", default=[2_000, 100_000])
    parser.add_argument("--keep", type=Path, help="build the projects here, or use those that are here")
    parser.add_argument("--once", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.once:
        return write_once(options.once)
    for decisions in options.decisions:
        with tempfile.TemporaryDirectory() as scratch:
            folder = (options.keep or Path(scratch)) / str(decisions)
            if not folder.exists():
                write_project(folder, decisions)
                subprocess.run([*WATCHOA, "run"], cwd=folder, check=True, capture_output=True)
            command = [sys.executable, __file__, "--once", folder / "results"]
            runs = [json.loads(subprocess.check_output(command)) for _ in range(RUNS)]
            seconds, cpu = map(statistics.median, zip(*runs, strict=True))
            megabytes = (folder / "results" / "report.html").stat().st_size / 1e6
            print(
                f"{decisions:>7,} decisions: {seconds:.2f} s, {cpu:.2f} s CPU (median of {RUNS}); "
                f"page {megabytes:.2f} MB",
                flush=True,
            )
    return None


if __name__ == "__main__":
    main()
