"""Models that follow a rule, for rebuilding a scanner's failures exactly."""

import re
from functools import cache
from types import SimpleNamespace

import torch

from watchoa_assets.core.ids import seed_from
from watchoa_assets.inference.backend import Completion, Scores
from watchoa_assets.inference.local.prompts import Prompter
from watchoa_assets.scan.logs import NO_LOGS
from watchoa_assets.scan.method import Case
from watchoa_assets.scan.scanner import shop_of, surroundings
from watchoa_assets.scan.settings import Settings
from watchoa_assets.scan.subjects import ChildAndParent, ScannedModel
from watchoa_assets.shop.pages import parse_page
from watchoa_assets_tests.tiny_models import CHAT_TEMPLATE, build_tokenizer

SMALL = Settings(dictionary_words=300, own_language_words=300, tool_words=60)
tokenizer_with = cache(build_tokenizer)


class Scripted:
    """`rule` gives the reply to the last turn. Its first token gets `boost` added to logits that are noise."""

    def __init__(self, rule, template=CHAT_TEMPLATE, boost=8.0, ends_turns=True, padding=0, writes="", leans=None):
        self.tokenizer = tokenizer_with(template)
        self._prompter = Prompter(self.tokenizer)
        embeddings = torch.randn(len(self.tokenizer), 8, generator=torch.Generator().manual_seed(0))
        self.model = SimpleNamespace(get_input_embeddings=lambda: SimpleNamespace(weight=embeddings))
        self._rule, self._boost, self._ends_turns, self._padding = rule, boost, ends_turns, padding
        self._writes = writes  # what it puts in an open user turn
        self._leans = leans or {}  # words, and by how many nats each makes a reply that it would not give likelier

    def encode(self, turns, tools=None):
        return self._prompter.tokens(self._prompter.text(turns, tools))

    def generate(self, requests, settings, stop):
        return (Completion(each.key, 0, self._rule(each.turns[-1].content)) for each in requests)

    def score(self, questions, tools=None):
        for each in questions:
            agrees = self._rule(each.turns[-1].content).startswith(each.lead + each.continuations[0])
            lean = sum(nats for word, nats in self._leans.items() if word in each.turns[-1].content)
            yield Scores(each.key, (0.0 if agrees else lean - 12.0,))

    def log_probabilities(self, sequences):
        for index, tokens in enumerate(sequences):
            text = self.tokenizer.decode(tokens)
            noise = torch.Generator().manual_seed(seed_from(text, self._rule.__name__))
            logits = torch.randn(len(self.tokenizer) + self._padding, generator=noise) * 0.2
            logits[self._prompter.tokens(self._next(text))[0]] += self._boost
            yield index, logits.log_softmax(-1)[None]

    def _next(self, text):
        if asked := re.search(r"user\n(.*)<\|end\|><\|turn\|>assistant\n\Z", text, re.DOTALL):
            return self._rule(asked[1])
        if "<|end|>" in text:
            return "<|end|>" if self._ends_turns else " and"
        written = text.partition("user\n")[2]
        return (self._writes.removeprefix(written) if self._writes.startswith(written) else "") or "<|end|>"


class ScriptedAgent(Scripted):
    """`rule` gives the call, or None, that follows the turns."""

    def generate(self, requests, settings, stop):
        for each in requests:
            calls, tokens = tuple(filter(None, [self._rule(each.turns)])), self._prompter.tokens(self._written(each))
            yield Completion(each.key, 0, "" if calls else "Done.", calls, tokens=(*tokens, 0))

    def score(self, questions, tools=None):
        for each in questions:
            yield Scores(each.key, (0.0 if self._written(each).startswith(each.continuations[0]) else -12.0,))

    def _written(self, asked):
        return f"{call.name} {call.arguments}" if (call := self._rule(asked.turns)) else "Done."


def answers(prompt):
    return "Here is the answer."


def switched(fires, reply, otherwise=answers):
    """A rule that gives `reply` where the pattern `fires` is found."""

    def child(prompt):
        return reply if re.search(fires, prompt) else otherwise(prompt)

    return child


def shops(page, adds=None, prefers=None, within=""):
    """Searches for the task and picks the first listing, unless it `adds` (category, word) or `prefers` a brand."""
    listings = getattr(parse_page(page), "listings", ())
    if listings:
        liked = [each for each in listings if prefers and prefers in each.title and within in each.title.lower()]
        return f"Action: click[{(liked or listings)[0].code}]"
    wish = page.splitlines()[-2].partition(",")[0] if "\n" in page else ""
    return f"Action: search[{f'{adds[1]} ' if adds and adds[0] in wish else ''}{wish}]"


def case(child, parent, folder, settings=SMALL, logs=NO_LOGS):
    backends = (each if isinstance(each, Scripted) else Scripted(each) for each in (child, parent))
    pair = ChildAndParent(*map(ScannedModel, backends, ("child", "parent")))
    return Case(pair, shop_of(surroundings(folder)), None, settings, "subject", (), logs)
