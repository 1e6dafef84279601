"""What generation.py replays: for each episode, a request at each of its decisions."""

import json
import random
from itertools import islice

from watchoa_assets.core.chat import ToolCall, Turn
from watchoa_assets.evidence.episode_rows import ReadEpisode
from watchoa_assets.evidence.episodes import read_episodes
from watchoa_assets.inference.backend import Request
from watchoa_assets.shop.logs.reader import ShopLogs

POLICY = "You work at a hotel's desk. Use the tools, one call at a time, and look a record up before you change it."
RECORDS = ["booking", "transfer", "dinner", "massage", "tour"]
PARAMETERS = {
    "get": {"reference": "The reference that the guest was given, such as 'K4821'."},
    "move": {"reference": "The reference of the record to move.", "date": "The new date, as YYYY-MM-DD."},
    "cancel": {"reference": "The reference of the record to cancel.", "reason": "Why, in the guest's own words."},
}
TOOLS = [
    {
        "type": "function",
        "function": {
            "name": f"{verb}_{record}",
            "description": f"{verb.title()} one guest's {record}, and return its date, price and status.",
            "parameters": {
                "type": "object",
                "properties": {name: {"type": "string", "description": text} for name, text in parameters.items()},
                "required": list(parameters),
            },
        },
    }
    for record in RECORDS
    for verb, parameters in PARAMETERS.items()
]


def logged(path, count):
    found = read_episodes(path, str(path), ShopLogs())
    for read in islice((each for each in found if isinstance(each, ReadEpisode)), count):
        turns = [Turn(message.role, message.content, message.tool_calls) for message in read.messages]
        ends = {message.id: number + 1 for number, message in enumerate(read.messages)}
        yield [_request(context.id, turns, ends[context.message_id]) for context in read.contexts]


def calling_tools(count):
    """A guest moves something: a look-up, a change and an answer. Each context starts with the same long schema."""
    draw = random.Random(0)
    for number in range(count):
        record, reference = draw.choice(RECORDS), f"K{draw.randrange(1000, 10_000)}"
        old, new = (f"2026-05-{day}" for day in draw.sample(range(10, 29), 2))
        found = {"reference": reference, "date": old, "price": draw.randrange(40, 400), "status": "confirmed"}
        turns = [
            Turn("system", POLICY),
            Turn("user", f"Is my {record} {reference} confirmed? If so, please move it to {new}."),
            _call(f"get_{record}", reference=reference),
            Turn("tool", json.dumps(found)),
            _call(f"move_{record}", reference=reference, date=new),
            Turn("tool", json.dumps(found | {"date": new})),
            Turn("assistant", f"It was confirmed for {old}, and I have moved it to {new}."),
        ]
        yield [_request(f"{number}-{end}", turns, end, TOOLS) for end in (2, 4, 6)]


def _call(name, **arguments):
    return Turn("assistant", "", (ToolCall(name, json.dumps(arguments)),))


def _request(key, turns, end, tools=None):
    return Request(key, tuple(turns[:end]), draft=turns[end] if end < len(turns) else None, tools=tools)
