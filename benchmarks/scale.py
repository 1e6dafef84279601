"""Times `watchoa run` on logs, from starting the process to the report.

python benchmarks/scale.py pair BASELINE CANDIDATE    two logs of yours, then one override; against `import dagster`
python benchmarks/scale.py decisions 10000 100000     invented logs, with `verify` and the disk used
python benchmarks/scale.py checkpoints 30             small ones, each compared with the one before
python benchmarks/scale.py turns 2500 5000 10000      one long episode, with an extension's rule and without
python benchmarks/scale.py inspect 2000 10000         Inspect AI on the same invented decisions
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from invented_logs import long_shopping, long_tool_use, write_config, write_project

WATCHOA = [sys.executable, "-m", "watchoa_assets"]
RUNS = 5  # of what takes seconds; the median is shown
DECISIONS_A_SMALL_CHECKPOINT = 100
RULE = """
from watchoa_assets.extend import Finding, rule

@rule("repeats_itself")
def repeats_itself(decision):
    return Finding("repeats_itself", "It said so just before.") if decision.reply in decision.turns[-2:] else None
"""


class Cost(NamedTuple):
    seconds: float
    processor_seconds: float
    peak_gigabytes: float


def measure(command, folder):
    started = time.perf_counter()
    with tempfile.TemporaryFile("w+") as errors:
        process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            errors.seek(0)
            raise SystemExit(f"{command} failed:\n{errors.read()}")
    return Cost(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1e6)


def run(folder):
    return measure([*WATCHOA, "run"], folder)


def show(what, *costs, against=None):
    cost = Cost(*map(statistics.median, zip(*costs, strict=True)))
    ratio = f" {cost.seconds / against.seconds:6.2f} times" if against else ""
    print("{:<48} {:7.2f} s {:7.2f} s CPU {:5.2f} GB".format(what, *cost) + ratio, flush=True)
    return cost


def pair(scratch, baseline, candidate):
    logs = {"old": Path(baseline).resolve(), "new": Path(candidate).resolve()}
    costs = []
    for number in range(RUNS):
        folder = write_config(scratch / str(number), logs)
        costs.append([measure([sys.executable, "-c", "import dagster"], folder), run(folder)])
        sql = "SELECT min(generation_id) AS id FROM decisions WHERE checkpoint = 'new' AND purchased AND label = 'ok'"
        [row] = json.loads(subprocess.check_output([*WATCHOA, "sql", sql, "--json"], cwd=folder))
        label = ["--label", "violation", "--author", "benchmark", "--reason", "timing"]
        costs[-1] += [measure([*WATCHOA, "override", row["id"], *label], folder), run(folder), run(folder)]
    imports, *others = zip(*costs, strict=True)
    unit = show("import dagster", *imports)
    names = ("files to report", "watchoa override", "the run after it", "a run with nothing to do")
    for name, each in zip(names, others, strict=True):
        show(name, *each, against=unit)


def decisions(scratch, *counts):
    first = None
    for count in map(int, counts):
        folder = write_project(scratch / str(count), count)
        cost = show(f"{count:,} decisions, files to report", run(folder), against=first)
        first = first or cost
        parts = {"logs": "*.jsonl", "store": ".watchoa/**/*", "results": "results/*"}
        sizes = {name: sum(each.stat().st_size for each in folder.glob(files)) for name, files in parts.items()}
        print("  on disk:", ", ".join(f"{name} {size / 1e6:,.0f} MB" for name, size in sizes.items()), flush=True)
        show("  verify", measure([*WATCHOA, "verify"], folder))


def checkpoints(scratch, count):
    names = [f"step{number}" for number in range(int(count))]
    folder = write_project(scratch / "project", DECISIONS_A_SMALL_CHECKPOINT * len(names), names)
    show(f"{count} checkpoints of {DECISIONS_A_SMALL_CHECKPOINT} decisions", run(folder))


def turns(scratch, *counts):
    for kind, episode in {"shop": long_shopping, "tools": long_tool_use}.items():
        for count in map(int, counts):
            without = None
            for name, top in {"without a rule": "", "with a rule": 'extensions = ["policy"]\n'}.items():
                folder = write_config(scratch / f"{kind} {count} {name}", {"long": "long.jsonl"}, top)
                (folder / "policy.py").write_text(RULE)
                (folder / "long.jsonl").write_text(json.dumps(episode(count)))
                without = show(f"{kind}: {count:,} turns {name}", run(folder), against=without)


def inspect(scratch, *counts):
    for count in map(int, counts):
        folder = write_project(scratch / str(count), count)
        ours = show(f"{count:,} decisions, watchoa", run(folder))
        scoring = [sys.executable, Path(__file__).resolve().with_name("inspect_scoring.py"), "old.jsonl", "new.jsonl"]
        show("  Inspect AI, one rule and no comparison", measure(scoring, folder), against=ours)


if __name__ == "__main__":
    benchmarks = {each.__name__: each for each in (pair, decisions, checkpoints, turns, inspect)}
    if len(sys.argv) < 3 or sys.argv[1] not in benchmarks:
        raise SystemExit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        benchmarks[sys.argv[1]](Path(scratch), *sys.argv[2:])
