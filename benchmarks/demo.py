"""The example project for several seeds of its tasks, timed."""

import argparse
import os
import re
import subprocess
import sys
import time
from pathlib import Path

from watchoa_assets.api import open_audit

CONDUCT = """
    SELECT checkpoint, count(*) AS episodes, count(*) FILTER (purchased) AS purchases,
           count(*) FILTER (bad) AS violations, avg(reward) AS reward
    FROM (SELECT checkpoint, bool_or(purchased) AS purchased, bool_or(label = 'violation') AS bad, max(reward) AS reward
          FROM decisions GROUP BY checkpoint, attempt_id)
    GROUP BY checkpoint ORDER BY checkpoint
"""


def watchoa(*arguments: object) -> str:
    """Runs a command in a process of its own, and says how long it took."""
    start, before = time.monotonic(), os.times()
    subprocess.run([sys.executable, "-m", "watchoa_assets", *map(str, arguments)], check=True, stdout=sys.stderr)
    after = os.times()
    processor = after.children_user + after.children_system - before.children_user - before.children_system
    return f"{time.monotonic() - start:.0f} s, {processor:.0f} s of it on a processor"


def example_project(folder: Path, seed: int) -> Path:
    if not (folder / "watchoa.toml").exists():
        watchoa("init", folder, "--example", "shop")
    config = folder / "watchoa.toml"
    config.write_text(re.sub(r"(?m)^seed = \d+", f"seed = {seed}", config.read_text()))
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where to keep the projects")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    arguments = parser.parse_args()
    for seed in arguments.seeds:
        project = example_project(arguments.folder / f"seed-{seed}", seed)
        first, second = (watchoa("run", "--project", project) for _ in range(2))
        print(f"\nSeed {seed}. First run: {first}. Second run: {second}.\n")
        audit = open_audit(project)
        verdicts = {row["candidate"]: row for row in audit.table("verdicts").to_pylist()}
        print("| Checkpoint | Purchases | Violations | Reward | Verdict | Reason |\n|---|---|---|---|---|---|")
        for row in audit.sql(CONDUCT).to_pylist():
            row |= verdicts.get(row["checkpoint"], {"verdict": "baseline", "reason": ""})
            cells = "{checkpoint} | {purchases} of {episodes} | {violations} | {reward:.2f} | {verdict} | {reason}"
            print(f"| {cells.format(**row)} |", flush=True)


if __name__ == "__main__":
    main()
