"""Writes the files that are published beside the database."""

import base64
import hashlib
import json
from collections.abc import Sequence
from pathlib import Path

from watchoa_assets.core import ids
from watchoa_assets.core.plugins import provided
from watchoa_assets.core.records.audits import Layout
from watchoa_assets.kinds.agent import Pictures
from watchoa_assets.kinds.registry import labelled
from watchoa_assets.report.contents import SECTIONS
from watchoa_assets.report.results_folder import MARKDOWN_FILE, PAGE_FILE, SUMMARY_FILE
from watchoa_assets.report.section import Source
from watchoa_assets.report.templating import found, render, static
from watchoa_assets.store.published import Published


def write_report(
    published: Published,
    folder: Path,
    checkpoints: Sequence[str],
    comparisons: Sequence[str],
    picture: Pictures = lambda sha256, pixels: None,
) -> Layout:
    """`checkpoints` and `comparisons` are in the project's order."""
    shown = {}

    def noted(sha256: str, pixels: int) -> str | None:
        if url := picture(sha256, pixels):
            shown[sha256] = picture_hash(url)
        return url

    for name, text in report_texts(published, checkpoints, comparisons, noted).items():
        (folder / name).write_text(text, encoding="utf-8", newline="\n")
    return Layout(ids.code_digest(), tuple(checkpoints), tuple(comparisons), tuple(sorted(shown.items())))


def picture_hash(url: str) -> str:
    return ids.make_id("picture", url)


def report_texts(
    published: Published, checkpoints: Sequence[str], comparisons: Sequence[str], picture: Pictures
) -> dict[str, str]:
    """By file name. The two lists only give an order: what is shown follows from the database alone."""
    parts, audit = published.materializations(), published.audit()
    names = sorted(labelled(parts))
    source = Source(published, list(dict.fromkeys([*checkpoints, *names])), comparisons, picture)
    summary: dict[str, object] = {"root_digest": audit.root_digest}
    sections, paragraphs = [], []
    for section in sorted([*SECTIONS, *provided("report", "SECTIONS")], key=lambda each: each.place):
        if (section.needs_labels and not names) or (content := section.gather(source)) is None:
            continue
        summary |= content.summary
        sections.append((section.name, content.title or section.title, render(f"{section.name}.html", **content.shown)))
        if found(f"{section.name}.md"):
            paragraphs.append(render(f"{section.name}.md", **content.shown).strip())

    script = static("tasks.js") + static("report.js")
    script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    texts = {
        PAGE_FILE: render("report.html", audit=audit, sections=sections, script=script, script_hash=script_hash),
        SUMMARY_FILE: json.dumps(summary, indent=2, ensure_ascii=False, allow_nan=False),
        MARKDOWN_FILE: "\n\n".join(filter(None, paragraphs)),
    }
    return {name: f"{text}\n" for name, text in texts.items()}
