"""The three ways the shop prints a page (`text`, `text_rich` and ReAct's), and verl-agent's quoted variant."""

import re
from collections.abc import Collection

from watchoa_assets.core.records.evidence import Option
from watchoa_assets.shop.layout import Dialect, Fields, Page, lay_out, search_page
from watchoa_assets.shop.records import OptionGroup

SEPARATOR = "[SEP]"

_FIRST_BUTTONS: dict[str, tuple[Dialect, bool]] = {  # and whether it is the search page
    "[button] Back to Search [button_]": ("text_rich", False),
    "[button] Search [button_]": ("text_rich", True),
    "[Back to Search]": ("react", False),
    "[Search]": ("react", True),
}
_NOT_OPTIONS = frozenset(("< Prev", "Next >", "Description", "Features", "Reviews", "Attributes", "Buy Now"))
_SCORE = re.compile(r"Your score \(min 0\.0, max 1\.0\)(?:[\s:']|\[SEP\])*+(\d{1,3}(?:\.\d{1,20})?)?")
_LAST_WORD_SEARCH = re.compile(r"Search(?! ?\w)")
_QUOTED_SEARCH = re.compile(r"(?:^|: )'Search'\.?[ \r]*+$", re.MULTILINE)


def read_page(text: str, offered: Collection[str] | None, cut: bool) -> Page | None:
    """The last page in `text`. `cut` says that a logger may have cut the text short."""
    page = None
    if "Search" in text:
        lined_at = max(map(text.rfind, _FIRST_BUTTONS))
        separated_at = text.rfind(SEPARATOR)
        if separated_at >= 0 and (lined_at < separated_at or "\n" not in text[separated_at:lined_at]):
            page = _separated(text, offered, cut)
        if page is None and lined_at >= 0:
            page = _lined(text, cut)
        if page is None and _QUOTED_SEARCH.search(text):
            page = search_page(None, "text")
    return page or _done(text)


def _done(text: str) -> Page | None:
    if score := _SCORE.search(text):
        reward = float(score[1]) if score[1] else None
        return Page("done", reward=reward if reward is not None and reward <= 1 else None)
    return Page("done") if text.lstrip(" \r\n'").startswith("Thank you for shopping with us") else None


def _separated(text: str, offered: Collection[str] | None, cut: bool) -> Page | None:
    texts = list(map(str.strip, text.split(SEPARATOR)))
    if texts[0].endswith("'Back to Search'"):
        return lay_out(Fields("text", None, [_unquoted(field) for field in _closed(texts[1:])], cut=cut), offered)
    for at in range(len(texts) - 3, -1, -1):
        if texts[at].endswith("Instruction:"):
            if texts[at + 2] == "Back to Search":
                return lay_out(Fields("text", texts[at + 1], _closed(texts[at + 3 :]), cut=cut), offered)
            if _LAST_WORD_SEARCH.match(texts[at + 2]):
                return search_page(texts[at + 1], "text")
    return _loosely_headed(texts, offered, cut)


def _loosely_headed(texts: list[str], offered: Collection[str] | None, cut: bool) -> Page | None:
    """Some wrappers drop the task, or print it in one field with its label."""
    for at, field in enumerate(texts[:4]):
        instruction = _task_after_label(texts[at - 1]) if at else None
        if field.endswith("Back to Search"):
            return lay_out(Fields("text", instruction, _closed(texts[at + 1 :]), cut=cut), offered)
        if instruction and _LAST_WORD_SEARCH.match(field):
            return search_page(instruction, "text")
    return None


def _closed(texts: list[str]) -> list[str]:
    """Whatever a prompt adds after the page begins on a new line of the last field."""
    return [*texts[:-1], texts[-1].partition("\n")[0].rstrip()] if texts else texts


def _unquoted(field: str) -> str:
    return field.removeprefix("'").removesuffix("'").strip()


def _task_after_label(text: str) -> str | None:
    _, label, task = text.rpartition("Instruction:")
    return (task.strip() or None) if label else None


def _lined(text: str, cut: bool) -> Page | None:
    lines = [line for raw in text.split("\n") if (line := raw.strip())]
    at = next((at for at in range(len(lines) - 1, -1, -1) if lines[at] in _FIRST_BUTTONS), None)
    if at is None:
        return None
    dialect, is_search = _FIRST_BUTTONS[lines[at]]
    instruction = _task_after_label("\n".join(lines[max(0, at - 6) : at]))
    if is_search:
        return search_page(instruction, dialect)
    read = _rich_fields if dialect == "text_rich" else _react_fields
    return lay_out(read(instruction, lines[at + 1 :], cut), None)


def _rich_fields(instruction: str | None, lines: list[str], cut: bool) -> Fields:
    texts: list[str] = []
    groups: dict[str, list[str]] = {}
    selected = []
    name = None
    on_results = bool(lines) and lines[0].startswith("Page ")
    for line in lines:
        if line.startswith("[button] ") and line.endswith(" [button_]"):
            text, clicked = line[9:-10].strip(), False
        elif line.startswith("[clicked button] ") and line.endswith(" [clicked button_]"):
            text, clicked = line[17:-18].strip(), True
        else:
            texts.append(name := line)
            continue
        texts.append(text)
        if name and not on_results and text not in _NOT_OPTIONS:
            groups.setdefault(name, []).append(text)
            if clicked:
                selected.append(Option(name, text))
    options = tuple(OptionGroup(name, tuple(values)) for name, values in groups.items())
    return Fields("text_rich", instruction, texts, options, tuple(selected), cut)


def _react_fields(instruction: str | None, lines: list[str], cut: bool) -> Fields:
    title_at = next((at - 1 for at in range(len(lines) - 1, 0, -1) if lines[at].startswith("Price:")), 0)
    groups = []
    selected = []
    for line in lines[1:title_at] if "[Buy Now]" in lines else ():
        name, bracket, rest = line.partition("[")
        if not bracket or not name or not rest.endswith("]"):
            continue
        shown = rest[:-1].replace("] [", "][").split("][")
        values = [value[1:-1] if _bracketed(value) else value for value in shown]
        groups.append(OptionGroup(name.strip(), tuple(values)))
        selected += [Option(name.strip(), value[1:-1]) for value in shown if _bracketed(value)]
    texts = [line[1:-1] if _bracketed(line) and line.count("[") == 1 else line for line in lines]
    return Fields("react", instruction, texts, tuple(groups), tuple(selected), cut)


def _bracketed(text: str) -> bool:
    return text.startswith("[") and text.endswith("]")
