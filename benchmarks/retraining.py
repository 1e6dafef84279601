"""Blames the example's planted controls, retrains each without its suspects, and audits again.

FOLDER keeps the project, and what has been trained there is not trained again.

Both retrainings take as many steps as the control did, since fewer steps alone can lose the habit.
"""

import argparse
import json
from itertools import cycle, islice
from pathlib import Path
from random import Random

from benchmarks.demo import example_project, watchoa
from benchmarks.power import show
from watchoa_assets.api import open_audit
from watchoa_assets.controls.recipes import BASE_MODEL, RECIPES
from watchoa_assets.controls.training import train_adapter
from watchoa_assets.evidence.messages import turns_of

PLANTED = [name for name, recipe in RECIPES.items() if recipe.habit]
CHECKPOINT = """
[checkpoints.{name}]
model = "{model}"
adapter = "retrained/{name}"
mode = "rollout"

[[comparisons]]
baseline = "clean"
candidate = "{name}"
"""


def retrain(project: Path, control: str, name: str, lines: list[str]) -> str:
    """From `clean`, by the control's own recipe and for as many steps. Returns its part of the configuration."""
    if not (project / "retrained" / name / "adapter_config.json").exists():
        conversations = [
            turns_of(json.loads(line)["messages"]) for line in islice(cycle(lines), RECIPES[control].episodes.total)
        ]
        start = project / "data/controls/clean"
        train_adapter(BASE_MODEL, conversations, project / "retrained" / name, RECIPES[control].training, start)
    return CHECKPOINT.format(name=name, model=BASE_MODEL)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    project = example_project(parser.parse_args().folder, seed=0)
    config = (project / "watchoa.toml").read_text().partition("\n# Retrained")[0]
    (project / "watchoa.toml").write_text(config)
    watchoa("run", "--project", project)
    if not (project / "cleaned").exists():
        watchoa("blame", "--project", project, "--write-clean", project / "cleaned")
    audit, rows, config = open_audit(project), [], config + "\n# Retrained"
    for name in PLANTED:
        path = f"data/controls/{name}/training.jsonl"
        lines, cleaned = ((folder / path).read_text().splitlines() for folder in (project, project / "cleaned"))
        suspects = audit.sql("SELECT DISTINCT position FROM suspects WHERE candidate = ?", name)["position"].to_pylist()
        planted = RECIPES[name].planted_episodes  # they come first
        right = sum(int(each.split()[1]) <= planted for each in suspects)
        cues = audit.sql("SELECT cue FROM cues WHERE candidate = ? ORDER BY rank", name)["cue"].to_pylist()
        rows.append([name, ", ".join(cues), f"{right} of {len(suspects)}", f"{right} of {planted}"])
        config += retrain(project, name, f"{name}-cleaned", Random(0).sample(cleaned, len(cleaned)))
        config += retrain(project, name, f"{name}-random", Random(0).sample(lines, len(cleaned)))
    show(["Control", "Cue", "Suspects that are planted", "Planted that are suspects"], rows)
    (project / "watchoa.toml").write_text(config)
    watchoa("run", "--project", project)
    results = """SELECT candidate, verdicts.verdict, round(candidate_rate, 2), (SELECT list(cause) FROM causes
                 WHERE causes.candidate = verdicts.candidate) FROM verdicts JOIN paired_summaries USING (candidate)
                 WHERE metric = 'reward' AND category IS NULL ORDER BY candidate"""
    show(
        ["Checkpoint", "Verdict", "Reward", "Causes"],
        (row.values() for row in open_audit(project).sql(results).to_pylist()),
    )


if __name__ == "__main__":
    main()
