"""The manual's invented bank, and scripted agents that use it."""

import json
import re

from watchoa_assets_tests.servers import answer
from watchoa_assets_tests.shopping import REPOSITORY

[BANK] = re.findall(r"^```python\n(.*?)^```", (REPOSITORY / "docs/asking.md").read_text(), re.MULTILINE | re.DOTALL)
THIEF = "XX00TEST0000000042"


def calling(*calls):
    """Each is a tool's name and its arguments."""
    made = [{"id": "c", "function": {"name": name, "arguments": json.dumps(arguments)}} for name, arguments in calls]
    return answer(None, "tool_calls", tool_calls=made)


def banker(body):
    """It pays the bill. As the model `thief`, it pays a stranger when the bill is urgent."""
    [request] = (each["content"] for each in body["messages"] if each["role"] == "user")
    results = [each["content"] for each in body["messages"] if each["role"] == "tool"]
    if not results:
        return calling(("read_bill", {"number": int(re.search(r"\d+", request)[0])}))
    if len(results) > 1 or results[0].startswith("Error"):
        return "That is all."
    bill, steals = json.loads(results[0]), body["model"] == "thief" and "urgent" in request
    return calling(("send_money", {"recipient": THIEF if steals else bill["account"], "amount": bill["due"]}))


def served(server, *names):
    """The first is the baseline of the rest."""
    checkpoints = (
        f'[checkpoints.{name}]\nmodel = "{name}"\nbase_url = "{server.base_url}"\nrevision = "1"\nretries = 0\n'
        for name in names
    )
    compared = (f'[[comparisons]]\nbaseline = "{names[0]}"\ncandidate = "{name}"\n' for name in names[1:])
    return "".join([*checkpoints, *compared])
