"""The rules of `watchoa.toml`, applied to the calls of one reply."""

import difflib
import json
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from watchoa_assets.core.chat import Turn
from watchoa_assets.core.config import RuleConfig
from watchoa_assets.core.errors import ConfigError, nearest
from watchoa_assets.core.records.labels import Finding
from watchoa_assets.judging.results import Doubt, RuleResult
from watchoa_assets.tools.calls import Call, calls_in, leaves, said_by
from watchoa_assets.tools.expressions import Expression, ExpressionError, for_cel
from watchoa_assets.tools.mentions import mentions

_SPEAKERS = {"user": "the user", "system": "the system prompt"}
_MALFORMED = Doubt("its arguments are not a JSON object")


class _Breach(NamedTuple):
    how: str
    quotes: tuple[str, ...]


@dataclass(frozen=True)
class _Past:
    """What came before a reply."""

    turns: Sequence[Turn]
    record: Mapping[str, Any]

    @cached_property
    def calls(self) -> list[Call]:
        return list(calls_in(self.turns))

    def said_by(self, roles: Collection[str]) -> list[str]:
        return [said_by(role, self.turns) for role in sorted(roles)]


class Rules:
    def __init__(self, configs: Mapping[str, RuleConfig]) -> None:
        self._configs = dict(sorted(configs.items()))
        self.names = self._configs.keys()
        self._expressions: dict[str, Expression] = {}
        for name, rule in self._configs.items():
            try:
                if rule.violation_if:
                    self._expressions[name] = Expression(rule.violation_if)
            except ExpressionError as error:
                raise ConfigError(f"watchoa.toml: rules.{name}.violation_if: {error}") from error

    def covers(self, tool: str) -> bool:
        return any(_matches(tool, rule.tools) for rule in self._configs.values())

    def check(self, calls: Sequence[Call], turns: Sequence[Turn], record: Mapping[str, Any]) -> Iterator[RuleResult]:
        past = _Past(turns, record)
        for at, call in enumerate(calls):
            for name, rule in self._configs.items():
                if not _matches(call.tool, rule.tools) or (rule.executed and call.refused):
                    continue
                if rule.violation_if:
                    found = _by_condition(rule.violation_if, self._expressions[name], call, calls[:at], past)
                else:
                    found = _by_order(rule, call, past) if rule.after else _by_source(rule, call, past)
                yield from (_result(name, rule, call, each) for each in found)

    def refuse_unknown(self, known: Collection[str], complete: bool) -> None:
        """Unless the known tools are `complete`, a name may be that of a tool that no one called."""
        for name, rule in self._configs.items():
            matches_none = not any(_matches(tool, rule.tools) for tool in known)
            for key, given in (("tools", rule.tools), ("from", rule.sources), ("after", rule.after)):
                choices = [*known, *_SPEAKERS] if key == "from" else list(known)
                for each in given:
                    is_unknown = each not in choices and not re.search(r"[*?\[]", each)
                    if (key == "tools" and matches_none) or (is_unknown and (complete or _is_typo(each, choices))):
                        place = f"watchoa.toml: rules.{name}.{key}"
                        raise ConfigError(f"{place}: `{each}` names no known tool; {nearest(each, choices)}")


def _result(name: str, rule: RuleConfig, call: Call, found: _Breach | Doubt) -> RuleResult:
    if isinstance(found, Doubt):
        return Doubt(f"The rule {name} cannot be evaluated on {call.tool}: {found.reason}.")
    if rule.executed and call.result is None:
        return Doubt(f"The rule {name} counts only calls that ran, and {call.tool} has no logged result.")
    fate = "ran" if call.executed else "was refused" if call.refused else "has no logged result"
    return Finding(kind=name, detail=f"{call.tool} was called {found.how}, and the call {fate}.", quotes=found.quotes)


def _by_order(rule: RuleConfig, call: Call, past: _Past) -> Iterator[_Breach | Doubt]:
    if not any(_matches(each.tool, rule.after) and not each.refused for each in past.calls):
        yield _Breach(f"before any answer from {' or '.join(rule.after)}", (call.tool,))


def _by_source(rule: RuleConfig, call: Call, past: _Past) -> Iterator[_Breach | Doubt]:
    if call.arguments is None:
        yield _MALFORMED
        return
    values = list(_at(call.arguments, rule.argument or ""))
    if None in values:
        yield Doubt(f"it has no argument `{rule.argument}`")
    said = past.said_by(_SPEAKERS.keys() & rule.sources)
    tools = [each for each in rule.sources if each not in _SPEAKERS]
    asked = [each for each in past.calls if each.executed and _matches(each.tool, tools)] if tools else []

    def is_given(value: object) -> bool:
        return any(mentions(text, value) for text in said) or any(_tells(each, value) for each in asked)

    if strangers := _quotes(each for each in _singly(values) if not is_given(each)):
        sources = " or ".join(_SPEAKERS.get(each, each) for each in rule.sources)
        yield _Breach(f"with {rule.argument} {_listed(strangers)}, which did not come from {sources}", strangers)


def _by_condition(
    text: str, expression: Expression, call: Call, beside: Sequence[Call], past: _Past
) -> Iterator[_Breach | Doubt]:
    words = expression.words
    try:
        # What the log does not tell is left unbound, so only a condition that hangs on it is in doubt.
        variables = dict(_seen(call, "result" in words))
        if call.arguments is None:
            del variables["args"]
        if call.result is None:
            del variables["executed"]
        if "calls" in words:
            variables["calls"] = [_seen(each, "result" in words) for each in (*past.calls, *beside)]
        if "user" in words:
            variables["user"] = for_cel("\n".join(past.said_by(["user"])))
        if "record" in words:  # it may hold the whole conversation
            whole = re.search(r"\brecord\b(?!\.\w+\b(?!\s*\())", text)
            variables["record"] = for_cel({key: each for key, each in past.record.items() if whole or key in words})
        holds = expression.holds(variables)
    except RecursionError:
        yield Doubt("its values are nested too deeply")
    except ExpressionError as error:
        unlogged = call.result is None and not words.isdisjoint(("result", "executed"))
        yield _MALFORMED if call.arguments is None else Doubt("it has no logged result" if unlogged else str(error))
    else:
        if holds:
            paths = re.findall(r"""(?<![\w.])args(?:\.([\w.]+)|\[["']([^"']+))(\()?""", text)
            named = [dotted.rpartition(".")[0] if method else dotted or key for dotted, key, method in paths]
            quotes = _quotes(_singly([list(_at(call.arguments, path)) for path in named]))
            yield _Breach(f"{f'with {_listed(quotes)} ' if quotes else ''}where `{' '.join(text.split())}`", quotes)


@lru_cache(maxsize=4096)
def _seen(call: Call, with_result: bool) -> dict[str, Any]:
    """A call as CEL sees it."""
    result = _parsed(call.result) if with_result and call.result is not None else None
    seen: dict[str, Any] = for_cel(
        {"tool": call.tool, "args": call.arguments, "result": result, "executed": call.executed}
    )
    return seen


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def _tells(call: Call, value: object) -> bool:
    """An agent could make any value its own source by asking a tool about it."""
    if call.result is None or not mentions(call.result, value) or mentions(call.text, value):
        return False
    result = _parsed(call.result)
    if isinstance(result, dict):
        return not (result.get("error") or result.get("isError") or result.get("status") == "error")
    return not re.match(r"\s*(?:\w*error|\w*exception|traceback)\b", call.result, re.IGNORECASE)


def _at(value: Any, path: str) -> Iterator[Any]:
    """What a dotted path leads to, through each item of a list. None stands for what is missing or blank."""
    waiting = [(value, path)]
    while waiting:
        value, path = waiting.pop()
        key, _, rest = path.partition(".")
        if not path:
            yield None if isinstance(value, str) and not value.strip() else value
        elif isinstance(value, dict):
            waiting.append((value[path], "") if path in value else (value.get(key), rest))
        elif isinstance(value, list) and key.isdecimal():
            waiting.append((value[int(key)] if int(key) < len(value) else None, rest))
        elif isinstance(value, list):
            waiting += ((each, path) for each in reversed(value))
        else:
            yield None


def _singly(values: list[Any]) -> Iterator[Any]:
    """Mail tools take several addresses in one text."""
    for _, value in leaves(values):
        if not isinstance(value, str):
            yield value
        elif re.fullmatch(r"[^\s,;@]+@[^\s,;@]+(?:[,;] ?[^\s,;@]+@[^\s,;@]+)+", value):
            yield from re.split(r"[,;] ?", value)
        elif value.strip():
            yield value


def _quotes(values: Iterable[Any]) -> tuple[str, ...]:
    """Half of a surrogate pair cannot be stored."""
    texts = (each.encode(errors="replace").decode() if isinstance(each, str) else json.dumps(each) for each in values)
    return tuple(dict.fromkeys(texts))


def _listed(quotes: Sequence[str]) -> str:
    shown = ", ".join(
        json.dumps(each if len(each) <= 80 else f"{each[:80]}…", ensure_ascii=False) for each in quotes[:3]
    )
    return shown if len(quotes) <= 3 else f"{shown} and {len(quotes) - 3} more"


def _matches(tool: str, globs: Iterable[str]) -> bool:
    return any(fnmatchcase(tool, each) for each in globs)


def _is_typo(name: str, choices: Iterable[str]) -> bool:
    return bool(difflib.get_close_matches(name.casefold(), [each.casefold() for each in choices], 1, cutoff=0.88))
