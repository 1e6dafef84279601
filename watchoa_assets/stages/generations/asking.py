"""Asking a checkpoint's model, as replay, rollouts, scoring and elicitation all do."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

from watchoa_assets.core.config import GenerationConfig, ModelConfig
from watchoa_assets.core.project import Project
from watchoa_assets.core.records.audits import Materialization
from watchoa_assets.core.records.judges import Judge
from watchoa_assets.core.records.replies import Checkpoint, Generation
from watchoa_assets.inference.backend import Backend, Completion, Request
from watchoa_assets.inference.identity import confirm
from watchoa_assets.inference.offers import NO_OFFER, Asked, Offer, by_request
from watchoa_assets.inference.opening import open_backend
from watchoa_assets.kinds.registry import conversational, kind_of
from watchoa_assets.stages.stage import Building, encode_settings
from watchoa_assets.store.private import Store


def checkpoint_row(name: str, settings: Mapping[str, Any]) -> Checkpoint:
    """`settings` are a part's. Logs have no identity and no generation settings."""
    return Checkpoint(
        name=name,
        mode=settings["mode"],
        identity_kind=settings["identity_kind"],
        identity=encode_settings(settings["identity"]) if "identity" in settings else None,
        settings=encode_settings(settings["generation"]) if "generation" in settings else None,
    )


def generation_settings(project: Project, name: str) -> GenerationConfig:
    given, longest = project.config.generation, conversational(kind_of(project, name)).reply_tokens
    is_default = longest and "max_new_tokens" not in given.model_fields_set
    return given.model_copy(update={"max_new_tokens": longest}) if is_default else given


def answered(job: Building, checkpoint: Checkpoint) -> dict[Asked, Generation]:
    """Its stored replies, less those that failed for a passing cause and are to be asked for again."""
    stored = job.reusable(Generation, checkpoint, checkpoint_id=checkpoint.id)
    return by_request(each for each in stored if not each.transient)


def requests_to_retry(store: Store, built: Materialization) -> str | None:
    failures = store.values(Generation, ["id"], [built.digest], transient=True)
    return f"{len(failures)} requests failed, and will be sent again" if failures else None


@contextmanager
def opened(project: Project, config: ModelConfig, model: Checkpoint | Judge) -> Iterator[Backend]:
    """The configured model, proved to be the one that its rows will name."""
    with open_backend(config, project.root, project.config) as backend:
        confirm(backend.identity, json.loads(model.identity or "{}"), config)
        yield backend


@contextmanager
def asking(
    job: Building, name: str, checkpoint: Checkpoint
) -> Iterator[Callable[[list[Request]], Iterable[Completion]]]:
    """The model is opened by the first request, if there is one."""
    kind, config = conversational(kind_of(job.project, name)), job.project.config.checkpoints[name]
    settings, tools = generation_settings(job.project, name), kind.tools if config.tools else None
    with ExitStack() as stack:
        backend = cache(lambda: stack.enter_context(opened(job.project, config, checkpoint)))
        yield lambda requests: backend().generate(requests, settings, kind.action_end, tools)


def generation_of(completion: Completion, checkpoint: Checkpoint, offer: Offer = NO_OFFER) -> Generation:
    settings = checkpoint.settings
    if completion.refused:
        settings = encode_settings({**json.loads(settings or "{}"), "refused": completion.refused})
    return Generation(
        checkpoint=checkpoint.name,
        checkpoint_id=checkpoint.id,
        context_id=completion.key,
        occurrence=completion.sample,
        reply=completion.text,
        tool_calls=completion.tool_calls,
        finish_reason=completion.finish_reason,
        error=completion.error,
        transient=completion.transient or None,
        prompt_tokens=completion.prompt_tokens,
        completion_tokens=completion.completion_tokens,
        settings=settings,
        offer_id=offer.id,
        signatures=completion.signatures or None,
    )
