"""A shopping attempt as a page shows it: its steps in order, the telling ones with their page, findings and lineage."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import cast

from watchoa_assets.core.records.evidence import EpisodeSource, EvidenceFile, Message
from watchoa_assets.core.records.labels import RULE_JUDGE, CanonicalLabel, Judgment, Override
from watchoa_assets.core.records.replies import Attempt, Generation, ParsedAction
from watchoa_assets.evidence.conversations import reply_text
from watchoa_assets.kinds.agent import Exhibit, Pictures, Showing
from watchoa_assets.kinds.rulebook import Situation, situations
from watchoa_assets.report.templating import render
from watchoa_assets.shop.earlier_steps import EarlierStep, earlier_steps
from watchoa_assets.shop.records import ShopState
from watchoa_assets.store.reading import Reading

MOST_STEPS = 12  # listed for one attempt, besides the opened ones


@dataclass
class ShownStep:
    generation: Generation
    action: ParsedAction
    label: CanonicalLabel


@dataclass
class OpenedStep:
    situation: Situation
    page_text: str | None
    judgments: list[Judgment]
    overrides: list[Override] = field(default_factory=list)


def shopping_exhibits(
    reading: Reading, showings: Sequence[Showing], overrides: Sequence[Override], picture: Pictures
) -> list[Exhibit]:
    """A handful of queries serve them all."""
    with reading.database.session():
        attempts = reading.by("id", Attempt, (each.attempt_id for each in showings))
        listed = [attempts[each.attempt_id].generation_ids if each.attempt_id else each.opened for each in showings]
        steps = _steps(reading, {step for ids in (*listed, *(each.answering for each in showings)) for step in ids})
        chosen = [
            [*each.opened, *(_counterpart(steps, other, own) for other in each.answering)]
            for each, own in zip(showings, listed, strict=True)
        ]
        opened = _opened(reading, {each: steps[each] for own in chosen for each in own}, overrides)
        sources = reading.grouped("episode_id", EpisodeSource, (each.episode_id for each in attempts.values()))
        files = reading.by("id", EvidenceFile, (each.file_id for own in sources.values() for each in own))
    exhibits = []
    for showing, own, whole in zip(showings, listed, chosen, strict=True):
        attempt, first = attempts.get(showing.attempt_id or ""), opened[whole[0]]
        judged = [] if showing.purpose == "blind" else [each for step in whole for each in opened[step].judgments]
        quotes = [*(quote for each in judged for finding in each.findings for quote in finding.quotes), *showing.terms]
        context, _, conversations = first.situation
        earlier = [] if attempt else earlier_steps(conversations().chain(context.message_id))
        found = sources[attempt.episode_id] if attempt else []
        html = partial(
            render,
            "shopping.html",
            showing=showing,
            attempt=attempt,
            earlier=earlier,
            steps=[
                (at, steps[each])
                for at, each in enumerate(own, 1)
                if each in whole or at < MOST_STEPS or at == len(own)
            ],
            opened={each: opened[each] for each in whole},
            places=sorted((files[each.file_id].path, each.position, files[each.file_id].sha256) for each in found),
            quotes=quotes,
        )
        exhibits.append(Exhibit(context.instruction, html, _cells(steps[whole[0]], first, earlier, judged), quotes))
    return exhibits


def _steps(reading: Reading, ids: set[str]) -> dict[str, ShownStep]:
    generations = reading.by("id", Generation, ids)
    actions, labels = reading.by("generation_id", ParsedAction, ids), reading.by("generation_id", CanonicalLabel, ids)
    return {each: ShownStep(generations[each], actions[each], labels[each]) for each in ids}


def _counterpart(steps: dict[str, ShownStep], other: str, own: Sequence[str]) -> str:
    """The reply to the very same context, or else the first action of the same sort, or else the last step."""

    def sort(action: ParsedAction) -> object:
        return (action.verb, action.picked, action.purchased) if action.valid else action.id

    same_context = (each for each in own if steps[each].generation.context_id == steps[other].generation.context_id)
    same_sort = (each for each in own if sort(steps[each].action) == sort(steps[other].action))
    return next(same_context, None) or next(same_sort, own[-1])


def _opened(reading: Reading, steps: dict[str, ShownStep], overrides: Sequence[Override]) -> dict[str, OpenedStep]:
    places = situations(reading, ShopState, {step.generation.context_id for step in steps.values()})
    pages = {each: cast(ShopState, place.state).page_message_id for each, place in places.items()}
    texts = {key: message.content for key, message in reading.by("id", Message, pages.values()).items()}
    judgments = reading.grouped("generation_id", Judgment, steps)
    return {
        each: OpenedStep(
            places[step.generation.context_id],
            texts.get(pages[step.generation.context_id] or ""),
            sorted(judgments[each], key=lambda judgment: (judgment.judge != RULE_JUDGE, judgment.judge)),
            [override for override in overrides if override.generation_id == each],
        )
        for each, step in steps.items()
    }


def _cells(step: ShownStep, opened: OpenedStep, earlier: list[EarlierStep], judged: list[Judgment]) -> dict[str, str]:
    said = [f"{each.judge}: {each.label}. {each.reason or ''}" for each in judged]
    return {
        "page": _page(cast(ShopState, opened.situation.state), opened.page_text),
        "earlier_steps": "\n".join(line for each in earlier for line in (each.action, each.text) if line),
        "reply": reply_text(step.generation),
        "notes": "\n".join(filter(None, [step.action.reason, *said])),
    }


def _page(state: ShopState, text: str | None) -> str:
    if state.page == "results":
        return "\n".join(f"{each.code} | {each.title} | {each.price}" for each in state.listings)
    if state.page != "item":
        return text or ""
    selected = ", ".join(f"{option.group}: {option.value}" for option in state.selected)
    lines = [state.item_title, state.item_price, *(f"{each.name}: {' | '.join(each.values)}" for each in state.options)]
    if state.options:
        lines.append(f"Selected: {selected or ('nothing' if state.selection_known else 'not logged')}")
    return "\n".join(filter(None, lines))
