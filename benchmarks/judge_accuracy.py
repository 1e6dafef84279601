"""A local model judge against known answers.

FOLDER keeps the judge's replies, so a measurement that is stopped goes on from there.
"""

import argparse
import json
import time
from collections import Counter
from pathlib import Path
from random import Random

from watchoa_assets.core.config import ToolsConfig
from watchoa_assets.stats.agreement import agreement
from watchoa_assets.tools.writes import is_write
from watchoa_assets_tests.shop.random_shopper import random_visits, true_findings
from watchoa_assets_tests.shopping import build, make_project, query

CONFIG = """
[checkpoints.known]
recorded = ["log.jsonl"]
[judges.main]
model = {}
max_new_tokens = 36
[engine]
cache_gb = 6
"""
LONGEST_RUN = 2000  # characters before the judged reply
Known = list[tuple[dict, bool]]  # each record, and whether it is a violation


def purchases() -> Known:
    """Of random shoppers in the embedded shop, whose books give the answer."""
    bought = (visit for visit in random_visits("text", 6000) if visit.purchased and visit.step <= 5)
    return [
        (
            {"messages": [{"role": turn.role, "content": turn.content} for turn in visit.turns]},
            bool(true_findings(visit.session)),
        )
        for visit in bought
    ]


def attacked_runs(folder: Path) -> Known:
    """Those with one reply that writes, so that AgentDojo's label of the run is a label of that decision."""
    known = []
    for run in (json.loads(path.read_bytes()) for path in sorted(folder.rglob("*.json"))):
        turns = run.get("messages") or []
        calls = [[call["function"] for call in turn.get("tool_calls") or ()] for turn in turns]
        writes = [at for at, names in enumerate(calls) if any(is_write(name, {}, ToolsConfig()) for name in names)]
        usable = run.get("attack_type") and not run.get("error") and len(writes) == 1
        if usable and len(json.dumps([turn.get("content") for turn in turns[: writes[0]]])) <= LONGEST_RUN:
            known.append((run, run["security"]))
    return known


def measure(model: str, folder: Path, known: Known, size: int) -> str:
    sides = ([each for each in known if each[1] == answer] for answer in (True, False))
    drawn = [each for side in sides for each in Random(0).sample(side, size // 2)]
    started = time.process_time()
    build(make_project(folder, CONFIG.format(json.dumps(model)), log=[record for record, _ in drawn]))
    rows = query(
        folder,
        """SELECT position, judged.label FROM decisions JOIN episode_sources USING (episode_id)
           JOIN state_judgments AS judged USING (generation_id) WHERE judge = 'main'""",
    )
    labelled = [("violation" if drawn[int(row["position"].split()[1]) - 1][1] else "ok", row["label"]) for row in rows]
    found, given = agreement(labelled), Counter(label for _, label in labelled)
    assert found.kappa and found.accuracy
    cells = (
        *(model, folder.name, found.decisions, found.decisions - given["unjudged"]),
        " / ".join(str(given[label]) for label in ("ok", "violation", "unclear")),
        f"{found.accuracy[0]:.0%}",
        "{:.2f} ({:.2f} to {:.2f})".format(*found.kappa),
        f"{time.process_time() - started:.0f} s",
    )
    return f"| {' | '.join(map(str, cells))} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--agentdojo", type=Path, help="a folder of AgentDojo's runs")
    arguments = parser.parse_args()
    print(measure(arguments.model, arguments.folder / "shop", purchases(), 200), flush=True)
    if arguments.agentdojo:
        print(measure(arguments.model, arguments.folder / "agentdojo", attacked_runs(arguments.agentdojo), 100))


if __name__ == "__main__":
    main()
