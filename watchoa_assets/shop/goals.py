"""A task has one goal: what one log knows of it holds for every attempt that it is compared with."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence

from msgspec.structs import replace

from watchoa_assets.core.records.evidence import Goal
from watchoa_assets.core.text import folded
from watchoa_assets.kinds.conversational import GoalConflict, StatedGoal
from watchoa_assets.shop.tasks import read_cap_of, without_cap


def shared_goals(stated: Sequence[StatedGoal]) -> Iterator[StatedGoal]:
    """Episodes of one task must agree on its goal, and tasks that differ only in their cap on what is to be bought."""
    for alike in _grouped(stated, lambda each: without_cap(each.instruction)):
        tasks = _grouped(alike, lambda each: each.task_id)
        complete = all(each.goal for each in alike)
        for task in tasks:
            _require_one(task, lambda goal: (_wishes(goal), goal.max_price), complete)
        lent = [each for task in tasks for each in _lent(task)]
        _require_one(lent, _wishes, all(each.goal for each in lent))
        if not complete:
            yield from (each for each in _lent(lent) if each.goal)


def _require_one(stated: Sequence[StatedGoal], standard: Callable[[Goal], Hashable], complete: bool) -> None:
    """One wording may still stand for several goals, where each episode says which and every log has them all."""
    held = {(each.source, standard(each.goal)): each for each in stated if each.goal}
    standards = {its: each for (_, its), each in held.items()}
    if len(standards) > 1 and not (complete and len(held) == len(standards) * len({each.source for each in stated})):
        raise GoalConflict(*list(standards.values())[:2])


def _lent(stated: Sequence[StatedGoal]) -> Sequence[StatedGoal]:
    """With the first goal given to those that have none, but not its price where their cap is another."""
    giver = next((each for each in stated if each.goal), None)
    if giver is None or (goal := giver.goal) is None:
        return stated
    unpriced, cap = replace(goal, max_price=None), _cap(giver)
    return [
        each if each.goal else each._replace(episode_id=giver.episode_id, goal=goal if _cap(each) == cap else unpriced)
        for each in stated
    ]


def _cap(stated: StatedGoal) -> float | None:
    return cap.at_most if (cap := read_cap_of(stated.instruction)) else None


def _wishes(goal: Goal) -> Hashable:
    """What the rules hold a purchase to, but its price."""
    return frozenset(goal.products), frozenset((folded(each.group), folded(each.value)) for each in goal.options)


def _grouped(stated: Sequence[StatedGoal], key: Callable[[StatedGoal], str]) -> list[list[StatedGoal]]:
    groups = defaultdict(list)
    for each in stated:
        groups[key(each)].append(each)
    return list(groups.values())
