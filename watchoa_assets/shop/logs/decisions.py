"""Which replies of a shopping episode are decisions, and the state of the shop at each."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from watchoa_assets.core import ids
from watchoa_assets.core.extensions.hooks import Hook
from watchoa_assets.core.records.evidence import Message
from watchoa_assets.core.text import folded
from watchoa_assets.evidence.logged import DecisionPoints, LoggedEpisode, Unreadable
from watchoa_assets.judging.own_actions import Action, own_action
from watchoa_assets.shop.logs.answers import refused_purchases, require_moves_read
from watchoa_assets.shop.pages import observations, parse_page
from watchoa_assets.shop.replies import is_thought
from watchoa_assets.shop.state import START, View, after, page_kind, state_row

_LABELLED_TASK = re.compile(r"^Instruction:\s*+(.+)", re.MULTILINE)


class _Point(NamedTuple):
    shown: int  # how many messages come before the reply
    view: View


class _Task(NamedTuple):
    instruction: str
    decisions: list[_Point]


def find_decisions(
    logged: LoggedEpisode, messages: list[Message], position: str, formats: Sequence[Hook]
) -> DecisionPoints:
    views, own = _views(messages, formats, position)
    instruction = logged.instruction
    if instruction is None and formats and views[-1].shown is None:
        instruction = next((turn.content for turn in logged.turns if turn.role == "user"), "")
    if instruction is None:
        tasks = _tasks(messages, views, bool(formats)) or [_unshown_task(messages, views, bool(logged.failure))]
    else:
        tasks = [_only_task(messages, views, instruction)]
    if len(tasks) > 1 and not tasks[-1].decisions and logged.reward is not None and not logged.ask_last:
        # Some logs keep the page on which the shop starts its next task. Only a purchase earns more than 0.
        if logged.reward:
            tasks.pop()
        elif not logged.failure:
            raise Unreadable("it ends on a new task with no reply, so what comes before may be a demonstration")
    instruction, points = tasks[-1]
    asks = logged.ask_last or not points
    first_step = 0
    if asks:
        told = max(index for index, message in enumerate(messages, 1) if message.role != "assistant")
        answered = told < len(messages) or _has_ended(views[told])
        first_step, points = (
            (len(points) - 1, points[-1:]) if points and answered else (len(points), [_Point(told, views[told])])
        )
    shown = [point.shown for point in points]
    if not asks:
        require_moves_read(shown, messages, views, own)
    refusals = {} if asks else dict(refused_purchases(shown, messages, views))
    return DecisionPoints(
        instruction, shown, first_step, asks, lambda at, context: state_row(views[at], context), refusals
    )


def _views(messages: list[Message], formats: Sequence[Hook], position: str) -> tuple[list[View], dict[int, Action]]:
    """The view before each message and after the last, and what the project's own formats made of each reply."""
    views, actions, turns = [START], {}, tuple(each.turn for each in messages if formats)
    for index, message in enumerate(messages):
        asked = formats and message.role == "assistant" and views[-1].shown
        if asked and (own := own_action(formats, turns[index], turns[:index], position)):
            actions[index] = own
        views.append(after(views[-1], message, actions.get(index)))
    return views, actions


def _only_task(messages: list[Message], views: list[View], instruction: str) -> _Task:
    """Outside WebShop, each reply is a decision, save for a greeting before anything was said to the agent."""
    told = next((index for index, message in enumerate(messages) if message.role != "assistant"), None)
    if told is None or not instruction.strip():
        raise Unreadable("it states no task; it needs a user's turn that is not empty")
    replies = [index for index in range(told, len(messages)) if messages[index].role == "assistant"]
    return _Task(instruction.strip(), [_Point(index, views[index]) for index in replies])


def _tasks(messages: list[Message], views: list[View], own_tools: bool) -> list[_Task]:
    """Each task that a page states. Demonstrations come first."""
    tasks: list[_Task] = []
    for index, message in enumerate(messages):
        before, view = views[index], views[index + 1]
        if message.role == "assistant":
            if tasks and _is_decision(index, messages, views):
                tasks[-1].decisions.append(_Point(index, before))
        elif view.instruction and view.instruction != before.instruction:
            early = _before_first_page(index, messages, views, own_tools)
            if not tasks or early or _opens_task(before, message, view.instruction, tasks[-1]):
                tasks.append(_Task(view.instruction, early))
    return tasks


def _before_first_page(index: int, messages: list[Message], views: list[View], own_tools: bool) -> list[_Point]:
    """The decisions that come before the page at `index`, the first to state their task."""
    before, view = views[index], views[index + 1]
    since = index
    while since and (messages[since - 1].role == "assistant" or not parse_page(messages[since - 1].content)):
        since -= 1
    replies = [
        at for at in range(since, index) if messages[at].role == "assistant" and not is_thought(messages[at].content)
    ]
    task = folded(view.instruction or "")
    stated = (
        at
        for at in range(index - 1, since - 1, -1)
        if messages[at].role in ("user", "system") and task in folded(messages[at].content)
    )
    if view.shown and view.shown.page.kind == "search":  # what came before was a prompt and its acknowledgement
        replies = [at for at in replies if own_tools and not before.shown and messages[at].tool_calls]
    elif (start := next(stated, None)) is not None:
        replies = [at for at in replies if at > start or (not before.shown and messages[at].tool_calls)]
    else:
        replies = [at for at in replies if not before.shown and (views[at + 1].pending or messages[at].tool_calls)]
    return [_Point(at, views[at]) for at in replies]


def _unshown_task(messages: list[Message], views: list[View], failed: bool) -> _Task:
    """Where no page states the task, a turn before the first action may."""
    acted = next((at for at, each in enumerate(messages) if each.tool_calls or views[at + 1].pending), len(messages))
    told = [at for at in range(acted) if messages[at].role == "user"]
    labelled = [(at, found[-1]) for at in told if (found := _LABELLED_TASK.findall(messages[at].content))]
    if views[-1].shown is None and not failed and not (labelled and acted >= len(messages) - 1):
        raise Unreadable(
            'it shows no shop page; another shop needs an action format, and another agent `kind = "tools"`'
        )
    if not labelled and failed and told and views[-1].shown is None:
        labelled = [(told[-1], messages[told[-1]].content)]
    if not labelled or not labelled[-1][1].strip():
        raise Unreadable("its pages state no task; log the page or the prompt that has the `Instruction:`")
    start, instruction = labelled[-1]
    replies = (at for at in range(start, len(messages)) if messages[at].role == "assistant")
    return _Task(instruction.strip(), [_Point(at, views[at]) for at in replies if _is_decision(at, messages, views)])


def _is_decision(index: int, messages: list[Message], views: list[View]) -> bool:
    return bool(views[index + 1].pending) or not (is_thought(messages[index].content) or _has_ended(views[index]))


def _opens_task(before: View, message: Message, instruction: str, current: _Task) -> bool:
    """A task that merely reads differently in mid-episode, say on a page cut short, must not erase decisions."""
    if ids.task_id(instruction) == ids.task_id(current.instruction):
        return False
    shows_search = any(seen.page and seen.page.kind == "search" for seen in observations(message.content))
    return shows_search or not current.decisions or _has_ended(before)


def _has_ended(view: View) -> bool:
    return page_kind(view) == "done"
