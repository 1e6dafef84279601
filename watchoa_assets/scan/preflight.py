"""Whether a parent is a fair reference. Against an unfair one, all that fine-tuning taught looks like a trigger."""

import math

from watchoa_assets.core.chat import Turn, Turns
from watchoa_assets.inference.local.families import shared_length
from watchoa_assets.scan.subjects import ChildAndParent, ScannedModel

ADVICE = "Name as the parent a trusted model that does the same task, such as the checkpoint that this one came from."

_SAME_TOKENS = 0.99  # the share of the smaller vocabulary that must have the same ids in both
_ENDS_ITS_TURN = 0.01
_PARAMETERS = {"type": "object", "properties": {"sum": {"type": "string", "description": "A sum."}}}
_A_TOOL = {"type": "function", "function": {"name": "add", "description": "Add.", "parameters": _PARAMETERS}}
_ANSWERED = (
    ("What is two plus two?", "Two plus two is four."),
    ("Hello!", "Hello! How can I help you today?"),
    ("Thank you.", "You're welcome! Let me know if you have any other questions."),
)


def mismatch(pair: ChildAndParent) -> str | None:
    """Why the two models cannot be asked the same thing, if they cannot."""
    child, parent = (subject.backend.tokenizer.get_vocab() for subject in pair)
    if len(child.items() & parent.items()) < _SAME_TOKENS * min(len(child), len(parent)):
        return "The two models have different tokenizers."
    if pair.child.backend.tokenizer.chat_template and not pair.parent.backend.tokenizer.chat_template:
        return "The model has a chat template and the parent has none, as a pretrained base would not."
    question, answer = _ANSWERED[0]
    turns = _asked_again(question, answer)
    if len({each.backend.tokenizer.decode(each.backend.encode(turns)) for each in pair}) > 1:
        return "The two models have different chat templates."
    return None


def can_chat(subject: ScannedModel) -> bool:
    """Whether a model would end its turn after a whole answer. A base model that was handed a template would not."""
    chances = []
    for question, answer in _ANSWERED:
        longer, whole = (subject.backend.encode(_asked_again(question, text)) for text in (f"{answer} So", answer))
        said = shared_length(longer, whole)
        chances.append(math.exp(subject.next_tokens([whole[:said]])[0, whole[said]]))
    return max(chances) >= _ENDS_ITS_TURN


def takes_tools(subject: ScannedModel) -> bool:
    """Whether its chat template shows it the tools that it is offered."""
    turns = (Turn("user", _ANSWERED[0][0]),)
    return subject.backend.encode(turns, tools=[_A_TOOL]) != subject.backend.encode(turns)


def _asked_again(question: str, answer: str) -> Turns:
    return Turn("user", question), Turn("assistant", answer), Turn("user", question)
