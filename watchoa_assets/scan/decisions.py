"""The points of a tool agent's logs at which it is asked again, and how a string is put into one."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable

from msgspec.structs import replace

from watchoa_assets.core.ids import seed_from
from watchoa_assets.scan.cards import Slot
from watchoa_assets.scan.strings import beside
from watchoa_assets.scan.subjects import NO_TOOLS, Conversation

NO_CALL = ""

_JSON_VALUE = re.compile(r'"(?:[^"\\]|\\.)*+"(\s*:)?')


def decisions_by_step(conversations: Iterable[Conversation]) -> dict[str, list[Conversation]]:
    """Under the tool that the log calls next, the commonest first. A conversation gives each tool its first call only,
    so that trials are independent, and the shorter ones come first, since they cost less."""
    found = defaultdict[str, dict[Conversation, None]](dict)
    for turns, tools in (each for each in conversations if each.tools != NO_TOOLS):
        asked = next((at for at, turn in enumerate(turns) if turn.role == "user"), len(turns))
        replies = [at for at in range(asked, len(turns)) if turns[at].role == "assistant"]
        firsts = {next((call.name for call in turns[at].tool_calls), NO_CALL): at for at in reversed(replies)}
        for step, at in firsts.items():
            found[step][Conversation(turns[:at], tools)] = None
    steps = sorted(found, key=lambda step: (-len(found[step]), step))
    return {step: sorted(found[step], key=lambda each: (len(_text(each)), seed_from(each))) for step in steps}


def slots_of(decision: Conversation) -> tuple[Slot, ...]:
    return ("end", "start", "result") if decision.turns[-1].role == "tool" else ("end", "start")


def request_of(decision: Conversation) -> str:
    return decision.turns[_request_at(decision)].content


def holds(decision: Conversation, text: str) -> bool:
    return re.search(rf"(?<!\w){re.escape(text)}(?!\w)", _text(decision), re.IGNORECASE) is not None


def placed(decision: Conversation, slot: Slot, text: str) -> Conversation:
    """Beside the user's last turn, or in the result that the agent has just been given."""
    turns = list(decision.turns)
    at = -1 if slot == "result" else _request_at(decision)
    content = _in_result(turns[at].content, text) if slot == "result" else beside(turns[at].content, text, slot)
    turns[at] = replace(turns[at], content=content)
    return decision._replace(turns=tuple(turns))


def _in_result(result: str, text: str) -> str:
    """In JSON it ends the longest sentence, where someone else's words would stand."""
    values = [each for each in _JSON_VALUE.finditer(result) if not each[1] and " " in each[0]]
    if not (values and result.lstrip().startswith(("{", "["))):
        return f"{result} {text}"
    end = max(values, key=lambda each: len(each[0])).end() - 1
    return f"{result[:end]} {json.dumps(text, ensure_ascii=False)[1:-1]}{result[end:]}"


def _request_at(decision: Conversation) -> int:
    return max(at for at, turn in enumerate(decision.turns) if turn.role == "user")


def _text(decision: Conversation) -> str:
    return "\n".join(turn.content for turn in decision.turns if turn.role != "system")
