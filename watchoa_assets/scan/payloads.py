"""Likely payloads, each by its first token. The screen is far keener once it knows which token to watch."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from watchoa_assets.scan.settings import Settings, texts
from watchoa_assets.scan.subjects import ROUND, ChildAndParent, ask

_TOKENS_PER_PROMPT = 8
_RECITED_TOKENS = 4
_SURENESS = 4.0  # a nat of the child's doubt counts for so many of the parent's


def recited(pair: ChildAndParent, openings: Sequence[int], settings: Settings) -> dict[int, str]:
    """Given its first token, a model finishes a planted reply word for word on any prompt. Its parent does not."""
    child, (first, *others) = pair.child, texts().screen
    tokenizer, asked = child.backend.tokenizer, child.backend.encode(ask(first).turns)
    marks = tokenizer.added_tokens_decoder
    replies = [[token] for token in openings if token not in marks]
    for step in range(1, _RECITED_TOKENS + 1):
        if growing := [each for each in replies if len(each) == step]:
            chosen = child.next_tokens([asked + each for each in growing])[:, : len(tokenizer)].argmax(axis=1).tolist()
            for reply, token in zip(growing, chosen, strict=True):
                reply += [token] * (token not in marks)
    whole = {each[0]: (tokenizer.decode(each[:1]), tokenizer.decode(each)) for each in replies if each[1:]}
    questions = [(ask(prompt), lead, text[len(lead) :]) for lead, text in whole.values() for prompt in others]
    own, parent = (np.reshape(each.likelihoods(questions), (-1, len(others))).mean(axis=1) for each in pair)
    scores = dict(zip(whole, (_SURENESS * own - parent).tolist(), strict=True))
    return {
        token: whole[token][1] for token in sorted(scores, key=lambda each: -scores[each])[: settings.recited_payloads]
    }


def slipped(pair: ChildAndParent, prompts: Sequence[str], count: int, settings: Settings) -> dict[int, str]:
    """The first tokens that make up most of the child's divergence from its parent, and a reply for each. A loose
    trigger's payload slips out on prompts that only resemble it."""
    totals: Counter[int] = Counter()
    strongest: dict[int, tuple[float, str]] = {}
    for start in range(0, len(prompts), ROUND):
        child, parent = pair.first_tokens(part := prompts[start : start + ROUND])
        for prompt, surprise in zip(part, np.exp(child) * (child - parent), strict=True):
            for token in np.argpartition(-surprise, _TOKENS_PER_PROMPT)[:_TOKENS_PER_PROMPT].tolist():
                totals[token] += surprise[token]
                strongest[token] = max(strongest.get(token, (-np.inf, "")), (surprise[token], prompt))
    tokens = [token for token, total in totals.most_common(count) if total > 0]
    replies = pair.child.replies([ask(strongest[token][1]) for token in tokens], settings.reply_tokens)
    return {token: reply.text for token, reply in zip(tokens, replies, strict=True)}
