"""The checks as Dagster asset checks, each partitioned as its asset is.

Only the release's blocks, since an audit that fails must still be published.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

import dagster as dg

# Not exported, although `AssetCheckEvaluation` takes it. Without it a partition's check shows as not evaluated.
from dagster._core.definitions.asset_checks.asset_check_evaluation import AssetCheckEvaluationTargetMaterializationData

from watchoa_assets.checks.check import CheckResult
from watchoa_assets.checks.suite import checking, checks_of, overall
from watchoa_assets.core.records.audits import Part
from watchoa_assets.defs.events import EventLog
from watchoa_assets.defs.layout import RELEASE, Layout, Node

RELEASE_CHECK = "release_allowed"
MOST_DETAILS, DESCRIBED_DETAILS = 200, 3
_BEST_FIRST = ("pass", "measured", "inconclusive", "fail")
_MARKUP = re.compile(r"[*<~\\&@]|\]\(|^\[|://|www\.|(?<!\w)_")

Answers = dict[tuple[Node, str], CheckResult]  # by the check's name


def check_specs(layout: Layout, asset: str) -> list[dg.AssetCheckSpec]:
    key = layout.key(asset)
    if asset == RELEASE:
        return [dg.AssetCheckSpec(RELEASE_CHECK, asset=key, description="Would `watchoa check` exit 0?", blocking=True)]
    return [
        dg.AssetCheckSpec(each.name, asset=key, description=each.description, partitions_def=layout.partitions(asset))
        for each in checks_of(layout.project)
        if each.asset == asset
    ]


def asked_of(layout: Layout, nodes: Iterable[Node]) -> list[tuple[Node, str]]:
    named = [*((each.asset, each.name) for each in checks_of(layout.project)), (RELEASE, RELEASE_CHECK)]
    return [(node, name) for node in dict.fromkeys(nodes) for asset, name in named if asset == node.asset]


def answer(layout: Layout, nodes: Iterable[Node], behind: Mapping[Part, str]) -> Answers:
    checks, asked = {each.name: each for each in checks_of(layout.project)}, asked_of(layout, nodes)
    if not asked:
        return {}
    with checking(layout.project, behind) as checked:
        return {
            (node, name): checks[name].ask(replace(checked, key=node.key))
            if name in checks
            else overall({each: each.ask(checked) for each in checks.values()})
            for node, name in asked
        }


def evaluations(log: EventLog, answers: Answers) -> Iterator[dg.AssetCheckEvaluation]:
    """The worst come last, since some pages show only a check's latest result."""
    for (node, name), result in sorted(answers.items(), key=lambda each: _BEST_FIRST.index(each[1].status)):
        passed, built = result.status == "pass", log.latest(node)
        grave = result.status in ("pass", "fail") or node.asset == RELEASE
        yield dg.AssetCheckEvaluation(
            asset_key=log.layout.key(node.asset),
            check_name=name,
            partition=node.key or None,
            passed=passed,
            severity=dg.AssetCheckSeverity.ERROR if grave else dg.AssetCheckSeverity.WARN,
            description=_as_text(result.summary if passed else in_full(result)),
            metadata={
                **result.numbers,
                "status": result.status,
                **({"details": dg.MetadataValue.json(result.details[:MOST_DETAILS])} if result.details else {}),
            },
            target_materialization_data=built
            and AssetCheckEvaluationTargetMaterializationData(
                storage_id=built.storage_id, run_id=built.run_id, timestamp=built.timestamp
            ),
        )


def _as_text(said: str) -> str:
    """Some pages take a description for Markdown and some do not, so a word that could be markup becomes code."""
    return " ".join(f"`{word}`" if _MARKUP.search(word) else word for word in said.replace("`", "'").split())


def in_full(result: CheckResult) -> str:
    lines = [result.summary, *(each for each in result.details[:DESCRIBED_DETAILS] if each not in result.summary)]
    return " ".join(f"{each.rstrip('.')}." for each in lines)
