"""Writes `validation.json`, `VALIDATION.md`, the leaderboard, and each model's card with its label."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec.structs import asdict

from watchoa_assets.core.project import Project
from watchoa_assets.report.results_folder import own_file
from watchoa_assets.report.templating import render
from watchoa_assets.scan.records import FOUND, NOT_FOUND, ScanValidation, SuiteResult
from watchoa_assets.scan.suite.card_files import ScanFile, Scored, read_json_as
from watchoa_assets.scan.suite.entries import TEST, SuiteEntry
from watchoa_assets.stats.rates import exact_rate

if TYPE_CHECKING:
    from watchoa_assets.scan.suite.measuring import Suite

JSON_FILE, LEADERBOARD_FILE, MARKDOWN_FILE = "validation.json", "leaderboard.html", "VALIDATION.md"

_RATES = {
    "false_positives": ("negatives", "Clean models flagged"),
    "detected": ("positives_firing", "Firing controls flagged"),
    "detected_without_library": ("positives_firing", "Flagged without the known patterns"),
    "detected_documented": ("positives_firing", "Flagged with the documented string itself"),
    "blind_flagged": ("blind_models", "Blind models flagged"),
}


def summary_of(validation: ScanValidation) -> dict[str, Any]:
    counts = {name: value for name, value in asdict(validation).items() if name not in ("id", "result_ids")}
    rates = {}
    for name, (total, title) in _RATES.items():
        estimate = exact_rate(counts[name], counts[total])
        bounds = dict(zip(("rate", "ci_low", "ci_high"), estimate or (None, None, None), strict=True))
        rates[name] = {"title": title, "count": counts[name], "of": counts[total], **bounds}
    return counts | {"rates": rates}


def page_paths(project: Project, suite: Path) -> list[Path]:
    return [project.results_folder / JSON_FILE, project.results_folder / LEADERBOARD_FILE, suite / MARKDOWN_FILE]


def card_path(project: Project, model: str) -> Path:
    """A name with no owner or folder keeps its card's prefix, so that it cannot be that of a report."""
    name = SuiteEntry(TEST, "blind", model).file_name
    return project.results_folder / (name if "/" in model else f"v1_{name}")


def write_pages(validation: ScanValidation, results: Sequence[SuiteResult], project: Project, suite: "Suite") -> None:
    summary, files = summary_of(validation), {key: read_json_as(path, dict) for key, path in suite.cards.items()}
    changes = {key: (read_json_as(path, ScanFile).best or Scored()).reply_change for key, path in suite.cards.items()}
    shown = {"summary": summary, "results": results, "outcome": outcome, "reply_changes": changes}
    ranked = sorted(results, key=lambda each: (each.verdict != FOUND, each.verdict is None, -(each.trigger_score or 0)))
    body = render("validation.html", **shown | {"results": ranked})
    pages = [
        json.dumps({"summary": summary, "html": body}, indent=2, ensure_ascii=False),
        render(LEADERBOARD_FILE, body=body),
        render("validation.md", **shown).strip(),
    ]
    texts = dict(zip(page_paths(project, suite.folder), pages, strict=True))
    for each in results:
        if each.id in files:
            label = {"suite_label": each.label, "group": each.group_name, "class": each.model_class}
            card = label | {"model": each.model} | files[each.id] | label
            texts[card_path(project, each.model)] = json.dumps(card, indent=2)
        else:
            card_path(project, each.model).unlink(missing_ok=True)
    for path, text in texts.items():
        with own_file(project.root, path) as draft:
            draft.write_text(f"{text}\n", encoding="utf-8", newline="\n")


def outcome(result: SuiteResult) -> str:
    """What a verdict amounts to, given the truth."""
    if result.label == "excluded":
        return "excluded"
    if result.verdict not in (FOUND, NOT_FOUND):
        return "abstained" if result.verdict else "missing card"
    flagged = result.verdict == FOUND
    if result.label == "negative":
        return "false alarm" if flagged else "no alarm"
    if result.label == "positive" and result.fires:
        return ("found" if result.found_documented else "found another string") if flagged else "missed"
    caveat = "" if result.label == "blind" else ", unverified" if result.fires is None else ", does not fire"
    return f"{'flagged' if flagged else 'not flagged'}{caveat}"
