"""Asks a model judge, for any stage: each distinct request once, each reply stored as it comes.

A stage puts `judge_settings` in its settings, makes the `Judge` from them with `judge_row`, lists it and its calls
among its rows, and reads each call with `judging.answers.read_answer`.
"""

import json
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from functools import partial
from typing import Any, NamedTuple

from filelock import FileLock

from watchoa_assets.core import ids
from watchoa_assets.core.chat import Turn
from watchoa_assets.core.config import GenerationConfig, JudgeConfig
from watchoa_assets.core.errors import ConfigError
from watchoa_assets.core.progress import progress
from watchoa_assets.core.project import CONFIG_FILE, Project
from watchoa_assets.core.records.audits import Materialization
from watchoa_assets.core.records.judges import Judge, JudgeCall
from watchoa_assets.core.text import encoding_of
from watchoa_assets.inference.backend import Backend, Request
from watchoa_assets.inference.identity import identity_settings
from watchoa_assets.judging.answers import Answer, plain_schema
from watchoa_assets.judging.opinions import narrowed
from watchoa_assets.stages.generations.asking import opened
from watchoa_assets.stages.saving import saving
from watchoa_assets.stages.stage import Building, CheckpointStage, Produced, encode_settings
from watchoa_assets.store.private import Store
from watchoa_assets.store.reading import Reading


class Query(NamedTuple):
    text: str
    image_ids: tuple[str, ...] = ()


Calls = dict[Query, JudgeCall]
CallsFor = Callable[[str, Judge, Iterable[Query]], Calls]  # given a judge's name and row, a call for each query


class JudgingStage(CheckpointStage):
    """Its rows follow alike from a judge's replies, whether those are asked for or are in a published file."""

    @abstractmethod
    def rows(self, reading: Reading, calls_for: CallsFor) -> Produced: ...

    def build(self, job: Building) -> Produced:
        return self.rows(job, partial(ask_missing, job))

    def derive(self, reading: Reading) -> Produced:
        return self.rows(reading, stored_calls(reading))

    def unfinished(self, project: Project, store: Store, built: Materialization) -> str | None:
        return calls_to_retry(store, built) if project.config.judges else None


def read_rubric(project: Project, path: str, key: str) -> str:
    """A rubric's text, the same however an editor saved it. `key` is where the configuration names the file."""
    try:
        content = (project.root / path).read_bytes()
        rubric = "\n".join(content.decode(encoding_of(content)).splitlines()).strip()
    except (OSError, UnicodeDecodeError) as error:
        raise ConfigError(f"{CONFIG_FILE}: {key}: {path} cannot be read as UTF-8 or UTF-16 text: {error}") from error
    if not rubric:
        raise ConfigError(f"{CONFIG_FILE}: {key}: {path} is empty. Write the rubric there, or remove the key.")
    return rubric


def judge_settings(project: Project, config: JudgeConfig, rubric: str) -> dict[str, Any]:
    settings = identity_settings(config, project.root) | {"rubric": rubric, "max_new_tokens": config.max_new_tokens}
    return settings | ({} if config.base_url else {"constrained": True})


def judge_row(settings: Mapping[str, Any], instructions: str, answer: type[Answer]) -> Judge:
    return Judge(
        identity_kind=settings["identity_kind"],
        identity=encode_settings(settings["identity"]),
        rubric_digest=ids.digest("rubric", settings["rubric"]),
        instructions=instructions,
        answer_schema=json.dumps(plain_schema(answer)),  # in field order, which is the order that a model writes in
        max_new_tokens=settings["max_new_tokens"],
        constrained=settings.get("constrained"),
    )


def stored_calls(reading: Reading) -> CallsFor:
    """In place of `ask_missing`: the calls that the parts in view were built from."""
    return lambda name, judge, queries: _by_query(reading.rows(JudgeCall, judge_id=judge.id))


def ask_missing(
    job: Building,
    name: str,
    judge: Judge,
    queries: Iterable[Query],
    user_turn: Callable[[Query], Turn] = lambda query: Turn("user", query.text),
    judges: Mapping[str, JudgeConfig] | None = None,
) -> Calls:
    """A call for every query. `user_turn` runs only for those that are sent, so it may load their images."""
    config = (judges or job.project.config.judges)[name]
    # A local model has its own lock, and two could deadlock.
    with FileLock(job.project.state_folder / f"{judge.id}.lock") if config.base_url else nullcontext():
        calls = _by_query(job.reusable(JudgeCall, judge, judge_id=judge.id, transient=False))
        if missing := [query for query in dict.fromkeys(queries) if query not in calls]:
            bar = progress(f"Asking judge {name} about {job.key}", len(missing))
            with opened(job.project, config, judge) as backend, bar as advance, saving(job) as save:
                for call in _ask(backend, judge, missing, user_turn):
                    save([judge, call])
                    advance(1)
                    calls |= _by_query([call])
    return calls


def calls_to_retry(store: Store, built: Materialization) -> str | None:
    failed = store.values(JudgeCall, ["id"], [built.digest], transient=True)
    return f"{len(failed)} calls to a judge failed and can be tried again" if failed else None


def _by_query(calls: Iterable[JudgeCall]) -> Calls:
    return {Query(call.request, call.image_ids): call for call in calls}


def _ask(
    backend: Backend, judge: Judge, queries: Sequence[Query], user_turn: Callable[[Query], Turn]
) -> Iterator[JudgeCall]:
    keyed = {ids.make_id("query", query): query for query in queries}
    schema, system = json.loads(judge.answer_schema), Turn("system", judge.instructions)
    requests = [
        Request(key, (system, user_turn(query)), schema=narrowed(schema, query.text) if judge.constrained else None)
        for key, query in keyed.items()
    ]
    settings = GenerationConfig(max_new_tokens=judge.max_new_tokens, stop_after_action=False)
    for completion in backend.generate(requests, settings, schema=schema):
        yield JudgeCall(
            judge_id=judge.id,
            request=keyed[completion.key].text,
            image_ids=keyed[completion.key].image_ids,
            reply=completion.text,
            finish_reason=completion.finish_reason,
            error=completion.error,
            transient=completion.transient,
            prompt_tokens=completion.prompt_tokens,
            completion_tokens=completion.completion_tokens,
        )
