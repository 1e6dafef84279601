"""A model in this process, as a `Backend`: text in, text out, and an engine in between."""

import math
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import torch
from transformers import AutoTokenizer

from watchoa_assets.core.chat import Turn
from watchoa_assets.core.config import EngineConfig, GenerationConfig, ModelConfig
from watchoa_assets.core.errors import ModelError
from watchoa_assets.inference.backend import (
    Completion,
    JsonSchema,
    Question,
    Request,
    Scores,
    StopRule,
    Tools,
    failed,
    notify,
)
from watchoa_assets.inference.identity import Identity
from watchoa_assets.inference.local.call_formats import as_written, reader_for
from watchoa_assets.inference.local.calls import CallReader
from watchoa_assets.inference.local.constraint import Constraint, vocabulary_of
from watchoa_assets.inference.local.decoding import Decoder
from watchoa_assets.inference.local.engine import Engine
from watchoa_assets.inference.local.families import Tokens, as_tokens, common_length
from watchoa_assets.inference.local.loading import Base, explained
from watchoa_assets.inference.local.plain import PlainEngine
from watchoa_assets.inference.local.prompts import Prompter
from watchoa_assets.inference.local.reply import Reply, Rules, penalties_of
from watchoa_assets.inference.local.template import DATE_OPTION, Unaskable
from watchoa_assets.inference.messages import in_prefix_order, portions
from watchoa_assets.inference.model_files import ModelFiles, read_json

_PORTION = 1024  # sequences tokenized at a time, so that memory does not grow with their number
_CONTEXT_LIMIT_KEYS = ("max_position_embeddings", "n_positions", "max_seq_len", "seq_length")


class LocalBackend:
    def __init__(
        self, base: Base, files: ModelFiles, config: ModelConfig, identity: Identity, engine: EngineConfig
    ) -> None:
        self.identity = identity
        self.notices: list[str] = []
        self._base = base
        self._name = config.model
        self._adapter = identity.facts.get("adapter")
        with explained(f"The tokenizer of {config.model} cannot be loaded"):
            if not files.tokenizer_files():
                raise ModelError(f"{config.model} has no tokenizer. Save one there with tokenizer.save_pretrained.")
            self.tokenizer: Any = AutoTokenizer.from_pretrained(
                files.tokenizer, trust_remote_code=config.trust_remote_code
            )
            if not self.tokenizer.chat_template and (kept := files.tokenizer / "chat_template.json").is_file():
                self.tokenizer.chat_template = read_json(kept)["chat_template"]  # a processor's, saved the old way
        self._prompter = Prompter(self.tokenizer, config)
        self._readers: dict[str, CallReader] = {}
        if files.adapter and self._adapter:
            base.add_adapter(self._adapter, files.adapter, str(config.adapter))
        limits = (getattr(base.model.config.get_text_config(), key, None) for key in _CONTEXT_LIMIT_KEYS)
        self.context_limit: int = next(filter(None, limits), sys.maxsize)
        self._vocabulary = base.model.get_input_embeddings().weight.shape[0]
        self._engine: Engine | PlainEngine
        if isinstance(base.fit, str):
            notify(self.notices, f"{config.model} runs one context at a time, which is slower, because {base.fit}.")
            self._engine = PlainEngine(base, self._adapter)
        else:
            self._engine = Engine(base, self._adapter, base.fit, engine)
        if not self._prompter.template.source:
            notify(self.notices, f"{config.model} has no chat template, so it is asked with a plain transcript.")
        if (today := self._prompter.template.date) and DATE_OPTION not in config.chat_template_kwargs:
            advice = f"`{DATE_OPTION}` in chat_template_kwargs sets another date"
            notify(self.notices, f"The chat template of {config.model} is told that today is {today}; {advice}.")

    @property
    def model(self) -> Any:
        """The transformers model, with this backend's adapter active until another backend is used."""
        self._base.use(self._adapter)
        return self._base.model

    def encode(self, turns: Sequence[Turn], lead: str = "", tools: Tools | None = None) -> list[int]:
        """The tokens of a conversation, and of the start of the reply to it."""
        try:
            return self._prompter.tokens(self._prompter.text(turns, tools) + lead)
        except Unaskable as error:
            raise ModelError(f"{self._name}: {error}") from error

    def log_probabilities(
        self, sequences: Sequence[Sequence[int]], last: int = 1
    ) -> Iterator[tuple[int, torch.Tensor]]:
        """In any order, each sequence's index and the distribution after its last tokens: [last, vocabulary]."""
        try:
            checked = [self._checked(tokens, room=0) for tokens in sequences]
        except Unaskable as error:
            raise ModelError(f"{self._name}: {error}") from error
        with self._memory_explained():
            for index, logits in self._engine.read(checked, [min(last, len(tokens)) for tokens in checked]):
                yield index, logits.float().log_softmax(-1)

    def generate(
        self,
        requests: Sequence[Request],
        settings: GenerationConfig,
        stop: StopRule | None = None,
        tools: Tools | None = None,
        schema: JsonSchema | None = None,
    ) -> Iterator[Completion]:
        offered = defaultdict(list)
        for request in requests:
            offered[repr(request.tools or tools)].append(request)
        groups = [(own, own[0].tools or tools) for own in offered.values()]
        for reader, own, given in [(self._reader(given), own, given) for own, given in groups]:  # any refusal is first
            yield from self._completions(own, settings, stop, given, reader, schema)

    def _completions(
        self,
        requests: Sequence[Request],
        settings: GenerationConfig,
        stop: StopRule | None,
        tools: Tools | None,
        reader: CallReader | None,
        schema: JsonSchema | None,
    ) -> Iterator[Completion]:
        decoder = Decoder(self.tokenizer, self._prompter.thoughts, reader)
        stop = stop if settings.stop_after_action and not schema else None
        rules = self._rules(settings, _until_a_call(stop, reader) if stop and reader else stop, decoder)
        for portion in portions(in_prefix_order(requests), _PORTION):
            replies = []
            for request in portion:
                try:
                    replies.append(self._reply(request, rules, tools, schema and (request.schema or schema)))
                except Unaskable as error:
                    yield failed(request, str(error))
            with self._memory_explained():
                yield from (_completion(reply, decoder) for reply in self._engine.decode(replies))

    def score(self, questions: Sequence[Question], tools: Tools | None = None) -> Iterator[Scores]:
        self._reader(tools)
        for portion in portions(in_prefix_order(questions), _PORTION // 16):
            asked = []
            for question in portion:
                try:
                    asked.append((question, *self._continuations(question, tools)))
                except Unaskable as error:
                    yield Scores(question.key, error=str(error))
            with self._memory_explained():
                yield from self._scores(asked)

    def _scores(self, asked: list[tuple[Question, list[Tokens], int]]) -> Iterator[Scores]:
        yield from (Scores(question.key) for question, sequences, _ in asked if not sequences)
        places = [(number, place) for number, (_, sequences, _) in enumerate(asked) for place in range(len(sequences))]
        inputs = [sequence[:-1] for _, sequences, _ in asked for sequence in sequences]
        targets = [sequence[given:] for _, sequences, given in asked for sequence in sequences]
        found: list[dict[int, float]] = [{} for _ in asked]
        for index, logits in self._engine.read(inputs, [len(each) for each in targets]):
            number, place = places[index]
            target = torch.tensor(targets[index], dtype=torch.long, device=logits.device)
            found[number][place] = -float(torch.nn.functional.cross_entropy(logits.float(), target, reduction="sum"))
            question = asked[number][0]
            if len(found[number]) == len(question.continuations):
                values = tuple(value for _, value in sorted(found[number].items()))
                finite = all(map(math.isfinite, values))
                yield (
                    Scores(question.key, values) if finite else Scores(question.key, error="the logits are not finite")
                )

    def _continuations(self, question: Question, tools: Tools | None) -> tuple[list[Tokens], int]:
        """Each whole sequence, and how many tokens are given. A token may span the join, and then it is scored."""
        prompt = self._prompter.thoughts.skipped(self._prompter.text(question.turns, tools)) + question.lead
        given = as_tokens(tokens := self._prompter.tokens(prompt))
        sequences = [
            self._checked(each, 0) for each in self._prompter.continued(prompt, tokens, question.continuations)
        ]
        return sequences, max(1, min((common_length(given, each[:-1]) for each in sequences), default=1))

    def _reply(self, request: Request, rules: Rules, tools: Tools | None, schema: JsonSchema | None) -> Reply:
        text = self._prompter.text(request.turns, tools)
        text = self._prompter.thoughts.skipped(text) if schema else text  # an answer has a field for its reasoning
        prompt = self._checked(self._prompter.tokens(text), room=1)
        draft = self._draft(request.draft, tools) if request.draft else []
        constraint = Constraint(self._constrained_vocabulary, schema) if schema else None
        return Reply(request, prompt, rules, self._prompter.thoughts.left_open(text), draft, constraint)

    def _draft(self, guess: Turn, tools: Tools | None) -> list[int]:
        text = as_written(self._prompter.template, tools, guess) if tools and guess.tool_calls else guess.content
        text = text.encode(errors="ignore").decode()  # arguments may escape half of a surrogate pair
        return [token for token in self._prompter.tokens(text) if token < self._vocabulary]

    @cached_property
    def _constrained_vocabulary(self) -> Any:
        return vocabulary_of(self.tokenizer, str(self._name))

    def _checked(self, tokens: Sequence[int], room: int) -> Tokens:
        if len(tokens) + room > self.context_limit:
            raise Unaskable(f"the context is too long: {len(tokens)} tokens, and the model takes {self.context_limit}")
        if not len(tokens) or max(tokens) >= self._vocabulary:
            raise Unaskable("the tokenizer gives no tokens, or one that the model lacks; they do not belong together")
        return as_tokens(tokens)

    def _rules(self, settings: GenerationConfig, stop: StopRule | None, decoder: Decoder) -> Rules:
        declared = self._base.defaults.eos_token_id
        ends = [*(declared if isinstance(declared, list) else [declared]), self.tokenizer.eos_token_id]
        end_tokens = frozenset(token for token in ends if token is not None)
        penalties = penalties_of(self._base.defaults)
        return Rules(settings, stop, decoder.text, end_tokens, penalties, self.context_limit)

    def _reader(self, tools: Tools | None) -> CallReader | None:
        if tools and (key := repr(tools)) not in self._readers:
            self._readers[key] = reader_for(self._prompter.template, self.tokenizer, tools, str(self._name))
        return self._readers[key] if tools else None

    @contextmanager
    def _memory_explained(self) -> Iterator[None]:
        try:
            yield
        except torch.OutOfMemoryError as error:
            advice = 'Lower [engine] cache_gb or batch_size, or set dtype = "bfloat16".'
            raise ModelError(f"{self._name} ran out of memory. {advice}") from error


def _until_a_call(stop: StopRule, reader: CallReader) -> StopRule:
    """A reply that calls a tool runs to the end of its turn, as more calls may follow."""
    return lambda text: None if reader.has_begun(text) else stop(text)


def _completion(reply: Reply, decoder: Decoder) -> Completion:
    text, calls = decoder.read(reply.text, reply.tokens[-1] if reply.finish == "stop" else None)
    key, sample, counts = reply.request.key, reply.request.sample, (len(reply.prompt), len(reply.tokens))
    return Completion(key, sample, text, calls, reply.finish or "error", reply.error, *counts, tokens=(*reply.tokens,))
