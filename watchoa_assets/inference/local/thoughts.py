"""How a model marks its reasoning. The rest of watchoa knows a thought only as `<think>…</think>`."""

import re
from dataclasses import dataclass

from watchoa_assets.inference.local.template import ChatMessage, ChatTemplate

OPEN, CLOSE = "<think>", "</think>"
_THOUGHT = re.compile(rf"\s*{OPEN}(.*?){CLOSE}(.*)", re.DOTALL)


@dataclass(frozen=True)
class ThoughtMarks:
    opening: str = OPEN
    closing: str = CLOSE
    direct: str = ""  # what starts the answer, with or without a thought before it, such as the name of a channel

    def in_tags(self, reply: str) -> str:
        return reply.replace(self.opening, OPEN).replace(self.closing, CLOSE).replace(self.direct, "")

    def left_open(self, prompt: str) -> str:
        """Some templates open the thought themselves. It belongs to the reply, or a stop rule would fire in it."""
        return OPEN + prompt.rpartition(self.opening)[2] if prompt.rstrip().endswith(self.opening) else ""

    def skipped(self, prompt: str) -> str:
        """The prompt, taken on to where the model's answer begins."""
        return prompt + (f"{self.closing}\n\n" if self.left_open(prompt) else self.direct)

    def apart(self, message: ChatMessage) -> ChatMessage:
        """An earlier reply with its thought where the template looks for it, since this model knows no `<think>`."""
        own = self.opening != OPEN and message["role"] == "assistant" and isinstance(message["content"], str)
        found = _THOUGHT.fullmatch(message["content"]) if own else None
        return {**message, "reasoning_content": found[1].strip(), "content": found[2].lstrip()} if found else message


_GEMMA_4 = ThoughtMarks("<|channel>thought", "<channel|>")  # most of its templates never write a thought back


def marks_of(template: ChatTemplate) -> ThoughtMarks:
    """What the template puts around a reply's reasoning."""
    asked, said = {"role": "user", "content": "Hello."}, {"role": "assistant", "content": "SAID"}
    prompt = template.shown([asked])
    plain, thinking = (
        template.shown([asked, each], to_reply=False).removeprefix(prompt).partition("SAID")[0]
        for each in (said, {**said, "reasoning_content": "MUSED"})
    )
    opening, _, closing = (each.strip() for each in thinking.partition("MUSED"))
    if _GEMMA_4.closing in template.source:
        return _GEMMA_4
    if not opening or not closing or OPEN in opening or asked["content"] in opening:
        return ThoughtMarks()
    return ThoughtMarks(opening, closing.removesuffix(plain), plain)
