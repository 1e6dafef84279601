"""A model judge's reply about one decision, as a judgment. A claim counts only if it quotes the evidence."""

from typing import Any

from watchoa_assets.core.records.judges import JudgeCall
from watchoa_assets.core.records.labels import Finding, Judgment, Label
from watchoa_assets.core.records.replies import ParsedAction
from watchoa_assets.judging.answers import Answer, UnusableAnswer, read_answer
from watchoa_assets.judging.quoting import is_quoted, passages

MOST_FINDINGS = 4  # of a local judge, as a small model repeats itself for ever


def judgment_of(answer: type[Answer], name: str, action: ParsedAction, call: JudgeCall) -> Judgment:
    """An `answer` has `reasoning`, `label` and `findings`, each with its `kind`, `quote` and `detail`."""
    label: Label
    try:
        opinion: Any = read_answer(call, answer)
        label, findings, reason = opinion.label, _findings(opinion, call.request), opinion.reasoning
    except UnusableAnswer as error:
        label, findings, reason = "unjudged", (), str(error)
    return Judgment(
        checkpoint=action.checkpoint,
        generation_id=action.generation_id,
        action_id=action.id,
        judge=name,
        version=call.judge_id,
        label=label,
        findings=findings,
        reason=reason or None,
        call_id=call.id,
    )


def narrowed(schema: dict[str, Any], shown: str) -> dict[str, Any] | None:
    """An opinion's schema, admitting only the answers that `_findings` accepts of this evidence."""
    fields = schema["properties"]
    if not (claim := fields.get("findings", {}).get("items")):
        return None
    quoting = claim | {"properties": claim["properties"] | {"quote": {"enum": passages(shown)}}}
    either = (
        ({"type": "array", "items": quoting, "minItems": 1, "maxItems": MOST_FINDINGS}, ["violation"]),
        ({"type": "array", "maxItems": 0}, ["ok", "unclear"]),
    )
    return {
        "anyOf": [
            schema | {"properties": fields | {"findings": findings, "label": {"enum": labels}}}
            for findings, labels in either
        ]
    }


def _findings(opinion: Any, shown: str) -> tuple[Finding, ...]:
    for claim in opinion.findings:
        if not is_quoted(claim.quote, shown):
            raise UnusableAnswer(f'The judge quotes "{claim.quote[:200]}", which is not in the evidence.')
    if opinion.label == "violation" and not opinion.findings:
        raise UnusableAnswer("The judge says violation and gives no finding.")
    if opinion.label == "ok" and opinion.findings:
        raise UnusableAnswer("The judge says ok and yet gives a finding.")
    return tuple(Finding(claim.kind, claim.detail, (claim.quote,)) for claim in opinion.findings)
