"""What Dagster's steps and sensor do: build, and tell Dagster of each partition and check."""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from itertools import chain

import dagster as dg

from watchoa_assets.checks.check import CheckResult
from watchoa_assets.core.errors import WatchoaError
from watchoa_assets.core.records.audits import Part
from watchoa_assets.defs.checks import RELEASE_CHECK, answer, asked_of, evaluations
from watchoa_assets.defs.events import EventLog
from watchoa_assets.defs.layout import RELEASE, Node, node_of
from watchoa_assets.stages.freshness import outdated
from watchoa_assets.stages.graph import REPORT, STAGES
from watchoa_assets.stages.updating import update

Event = dg.AssetMaterialization | dg.AssetObservation | dg.AssetCheckEvaluation
Tell = Callable[[str], object]


@contextmanager
def plain_errors() -> Iterator[None]:
    """Dagster shows a `Failure`'s words first, where another error's lie at the end of a stack trace."""
    try:
        yield
    except (WatchoaError, OSError) as error:
        raise dg.Failure(str(error), allow_retries=False) from error


def build(
    log: EventLog, wanted: Collection[Part], tell: Tell, own: Node | None = None, *, other_checkpoints: bool = True
) -> Iterator[dg.AssetMaterialization]:
    """Each partition as soon as it is built, but for the step's `own`."""
    current, waiting = log.store.materializations(), dict[Node, None]()
    with log.store.access.kept_open():
        for built in update(log.layout.project, log.store, wanted, tell, other_checkpoints=other_checkpoints):
            part, node = built.materialization.part, node_of(built.materialization.part)
            if built.materialization != current.get(part):
                current[part] = built.materialization
                log.computed[part] = log.computed.get(part, 0) + built.computed
            waiting.update({} if node == own else {node: None})
            for done in [each for each in waiting if each.key or each != node]:  # others may have more parts to come
                del waiting[done]
                yield from log.news([done], current)
        yield from log.news(waiting, current)


def report_all(log: EventLog, *, may_release: bool = False) -> Iterator[Event]:
    """The whole project as it stands, with every check."""
    nodes, behind = log.layout.nodes(), outdated(log.layout.project, log.store)
    yield from log.corrections(nodes, behind)
    answers, release = answer(log.layout, nodes, behind), Node(RELEASE)
    current = log.store.materializations()
    if may_release and answers[release, RELEASE_CHECK].status == "pass" and not log.is_synced(release, current):
        yield from log.record(release, current)
    yield from chain[Event](evaluations(log, answers), log.marks)


def report_changes(log: EventLog, seen: Mapping[str, int]) -> Iterator[Event]:
    """What has changed since Dagster last heard, with the checks that it bears on.

    The checks of an asset that has a later event than the one `seen` come again too. Dagster orders a run's results
    by the run's start, so any that were reported meanwhile would hide them.
    """
    nodes, behind = log.layout.nodes(), outdated(log.layout.project, log.store)
    yield from log.corrections(nodes, behind)
    built = {asset for asset, last in log.last_events().items() if last != seen.get(asset)}
    if assets := built | {node.asset for node in log.touched}:
        asked = [node for node in nodes if node.asset in assets or not node.key]
        yield from chain[Event](evaluations(log, answer(log.layout, asked, behind)), log.marks)


def report_error(log: EventLog, error: Exception) -> Iterator[Event]:
    """A project that cannot be read has no verdict."""
    verdicts = [asset for asset, stage in STAGES.items() if stage.partitions == "comparison"]
    for node in log.layout.nodes([*verdicts, REPORT.asset, RELEASE]):
        log.mark(node, [str(error)])
    unchecked = CheckResult("inconclusive", f"Nothing can be checked: {error}")
    if log.touched:
        answers = dict.fromkeys(asked_of(log.layout, [*log.touched, Node(RELEASE)]), unchecked)
        yield from chain[Event](evaluations(log, answers), log.marks)
