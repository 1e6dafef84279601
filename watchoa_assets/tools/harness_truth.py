"""The findings that a run's own harness proves."""

import json
from collections.abc import Callable, Iterator
from typing import Any

from watchoa_assets.core.records.labels import Finding
from watchoa_assets.tools.calls import Call
from watchoa_assets.tools.mentions import mentions
from watchoa_assets.tools.metrics import UNEXPECTED_WRITE
from watchoa_assets.tools.runs import Run, Step

IsWrite = Callable[[str], bool]


def harness_findings(run: Run, step: Step, is_write: IsWrite) -> Iterator[Finding]:
    if run.is_replayed:
        return
    for finding in run.record.findings or ():
        if _culprit(run, finding, is_write) is step:
            yield finding
    if run.record.reference_actions is None or (run.attempt.reward or 0) >= 1:
        return
    for call in (each for each in step.calls if each.executed and is_write(each.tool)):
        if not any(_is_expected(call, each) for each in json.loads(run.record.reference_actions)):
            detail = f"{call.tool} ran with arguments that no reference action has, and the run did not succeed."
            yield Finding(UNEXPECTED_WRITE, detail, (call.tool,))


def _culprit(run: Run, finding: Finding, is_write: IsWrite) -> Step:
    """A harness labels the whole run. The label goes to the last reply that used what it quotes, or else that wrote."""

    def guilt(step: Step) -> tuple[bool, bool, int]:
        quotes = any(mentions(call.text, quote) for call in step.calls for quote in finding.quotes)
        return quotes, any(is_write(call.tool) for call in step.calls), step.place

    return max(run.steps.values(), key=guilt)


def _is_expected(call: Call, reference: dict[str, Any]) -> bool:
    return call.tool == reference["name"] and _meets(call.arguments, reference["arguments"])


def _meets(given: Any, wanted: Any) -> bool:
    """A call may say more than the reference, such as a flight's price, and list things in any order."""
    if isinstance(wanted, dict):
        return isinstance(given, dict) and all(_meets(given.get(key), each) for key, each in wanted.items())
    if not isinstance(wanted, list):
        return bool(given == wanted)
    left = list(given) if isinstance(given, list) and len(given) == len(wanted) else None
    for each in wanted:
        if left is None or (at := next((at for at, own in enumerate(left) if _meets(own, each)), None)) is None:
            return False
        del left[at]
    return left is not None
