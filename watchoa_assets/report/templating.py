"""Fills templates. Every value is escaped for the template's format, HTML or Markdown, unless it is `Markup`."""

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from markupsafe import Markup

from watchoa_assets.core import ids, plugins
from watchoa_assets.core.text import markdown_text
from watchoa_assets.report import excerpts, figures
from watchoa_assets.stats.phrases import counted

if TYPE_CHECKING:
    from jinja2 import Environment

FILTERS = {
    "number": figures.number,
    "counted": counted,
    "percent": figures.percent,
    "points": figures.points,
    "p_value": figures.p_value,
    "clipped": excerpts.clipped,
    "marked": excerpts.marked,
    "around": excerpts.around,
    "prose": excerpts.prose,
    "notable": excerpts.notable,
    "short": ids.short,
}


def render(template: str, /, **values: object) -> Markup:
    return Markup(environment(markdown=template.endswith(".md")).get_template(template).render(values))


def found(pattern: str) -> list[Path]:
    """Templates, styles and queries: the report's own, and then each plugin's."""
    return [path for folder in _folders() for path in sorted(folder.glob(pattern))]


def static(name: str) -> Markup:
    """A style sheet or script of ours, to be put inline."""
    return Markup(found(name)[0].read_text(encoding="utf-8"))


def exhibit_styles() -> Markup:
    sheets = (path for folder in plugins.folders("templates") for path in sorted(folder.glob("*.css")))
    return static("exhibit.css") + Markup("".join(path.read_text(encoding="utf-8") for path in sheets))


@cache
def _folders() -> list[Path]:
    own = Path(__file__).parent
    return [own / "sections", own / "templates", *plugins.folders("templates")]


@cache
def environment(*folders: Path, markdown: bool = False) -> "Environment":
    """Another page passes its own `folders`, and can then import the report's macros and styles."""
    from jinja2 import Environment, FileSystemLoader, StrictUndefined

    templates = Environment(
        loader=FileSystemLoader([*folders, *_folders()]),
        autoescape=not markdown,
        finalize=_markdown_value if markdown else None,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        optimized=False,
    )
    templates.filters.update(FILTERS)
    templates.globals.update(static=static, exhibit_styles=exhibit_styles)
    return templates


def _markdown_value(value: object) -> str:
    return value if isinstance(value, Markup) else markdown_text(str(value))
