"""What the Dagster UI shows about an asset and about each materialization. Tables keep users' text as text."""

import tomllib
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from importlib.resources import files
from typing import Any

import dagster as dg

from watchoa_assets.core import ids
from watchoa_assets.core.config_values import PAIR_SEPARATOR
from watchoa_assets.core.project import Project
from watchoa_assets.core.records.audits import Part
from watchoa_assets.core.records.evidence import EvidenceFile
from watchoa_assets.core.records.labels import CanonicalLabel
from watchoa_assets.core.records.results import Verdict
from watchoa_assets.core.rows import Row
from watchoa_assets.defs.layout import CHECKPOINTS, RELEASE, Layout, Node
from watchoa_assets.kinds.registry import kind_of
from watchoa_assets.lineage.trace import trace
from watchoa_assets.report.results_folder import PAGE_FILE
from watchoa_assets.stages.graph import REPORT, STAGES
from watchoa_assets.stages.stage import Current, Stage
from watchoa_assets.stats.gate import WORST_FIRST
from watchoa_assets.store.private import Store
from watchoa_assets.store.schema import columns

PREVIEW_ROWS, MOST_FILES, CELL_CHARACTERS = 10, 500, 300
_TRACED = ("generation_id", "findings", "instruction", "reply", "path", "position", "sha256")
Metadata = dict[str, Any]


@cache
def _descriptions() -> dict[str, Any]:
    return tomllib.loads((files(__package__) / "columns.toml").read_text(encoding="utf-8"))


def table_metadata(layout: Layout, stage: Stage) -> Metadata:
    kind = stage.table
    said = {kind.id_column: "The row's id, a hash of its values. `watchoa trace` takes it."}
    said = _descriptions()["any"] | said | _descriptions().get(kind.table, {})
    lineage = {
        column: [
            dg.TableColumnDep(layout.key(asset), name)
            for asset, name in (source.split(".") for source in sources)
            if asset in layout.parents[stage.asset]
        ]
        for column, sources in stage.lineage.items()
    }
    schema = [dg.TableColumn(each.name, each.sql_type, said.get(each.name)) for each in columns(kind)]
    return {
        "dagster/table_name": kind.table,
        "dagster/column_schema": dg.TableSchema(schema),
        "dagster/column_lineage": dg.TableColumnLineage(lineage),
    }


def digest_of(digests: Sequence[str]) -> str:
    """An unpartitioned asset may have a part for each source; its data version covers them all."""
    return digests[0] if len(digests) == 1 else ids.rows_digest(digests)


def describe(layout: Layout, store: Store, node: Node, current: Current, computed: Mapping[Part, int]) -> Metadata:
    project = layout.project
    if node.asset == CHECKPOINTS:
        return {"kind": kind_of(project, node.key).name, "mode": project.config.checkpoints[node.key].mode}
    if node.asset == RELEASE:
        return {"root_digest": current[Part(REPORT.asset)].digest}
    stage, built = STAGES[node.asset], {part: current[part] for part in layout.parts(node) if part in current}
    digests = [each.digest for each in built.values()]
    inputs = {str(need): current[need].digest for each in built.values() for need in (e.part for e in each.inputs)}
    with store.session():
        counts = {stage.table.table: 0} | store.counts(digests)
        shown = dict(_particular(project, store, node, current)) if built else {}
        if stage.table is not EvidenceFile:
            shown["preview"] = _preview(stage, store, digests)
    return {
        **shown,
        "digest": digest_of(digests),
        **({} if node in built else {"digests": dg.MetadataValue.json({str(p): e.digest for p, e in built.items()})}),
        "input_digests": dg.MetadataValue.json(inputs),
        "dagster/row_count": counts[stage.table.table],
        "rows_by_table": dg.MetadataValue.json(counts),
        "rows_computed": sum(computed.get(part, 0) for part in built),
        **table_metadata(layout, stage),
    }


def _particular(project: Project, store: Store, node: Node, current: Current) -> Iterator[tuple[str, Any]]:
    stage = STAGES[node.asset]
    if stage.table is EvidenceFile:
        yield from _files(store, current, stage.keys(project))
    if node.asset != REPORT.asset and stage.partitions != "comparison":
        return
    compared = [Part("paired_summaries", key) for key in ([node.key] if node.key else project.comparisons)]
    verdicts = store.rows(Verdict, [current[part].digest for part in compared if part in current])
    verdicts.sort(key=lambda each: WORST_FIRST.index(each.verdict))
    for worst in verdicts[:1]:
        yield from {"verdict": worst.verdict, "reason": worst.reason, "trace": f"watchoa trace {worst.id}"}.items()
    yield "report", dg.MetadataValue.path(project.results_folder / PAGE_FILE)
    if not node.key:
        yield "verdicts", _rows(verdicts, ("baseline", "candidate", "verdict", "reason", "id"))
        return
    names = node.key.split(PAIR_SEPARATOR)
    if verdicts[0].verdict == "fail":
        yield from _violation(store, current, Part(kind_of(project, names[1]).assets[-1], names[1]))
    yield from _files(store, current, [kind_of(project, name).source(project, name) for name in names])


def _violation(store: Store, current: Current, labels: Part) -> Iterator[tuple[str, Any]]:
    if found := store.values(CanonicalLabel, ["id"], [current[labels].digest], label="violation"):
        chain = [link.as_json() for link in trace(store, current, min(found)[0])]
        said = {field: next((each[field] for each in chain if each.get(field)), None) for field in _TRACED}
        yield "one_violation", _table([{"field": field, "value": each} for field, each in said.items() if each])


def _files(store: Store, current: Current, sources: Sequence[str]) -> Iterator[tuple[str, Any]]:
    rows = [
        {"source": source, "path": path, "sha256": sha256}
        for source in dict.fromkeys(sources)
        if (built := current.get(Part(EvidenceFile.table, source)))
        for path, sha256 in sorted(store.values(EvidenceFile, ["path", "sha256"], [built.digest]))
    ]
    yield "files", _table(rows[:MOST_FILES])
    if len(rows) > MOST_FILES:
        yield "more_files", f'{MOST_FILES} of {len(rows):,} are listed. `watchoa sql "FROM evidence_files"` has all.'


def _preview(stage: Stage, store: Store, digests: Sequence[str]) -> dg.TableMetadataValue:
    """The first few by id, after all that fail or block a pass."""
    gravest = [
        row
        for verdict in (WORST_FIRST[:-1] if "verdict" in stage.preview else ())
        for row in store.rows(stage.table, digests, verdict=verdict)
    ]
    others = [row for row in store.head(stage.table, digests, PREVIEW_ROWS) if row not in gravest]
    return _rows([*gravest, *others][: max(PREVIEW_ROWS, len(gravest))], list(dict.fromkeys([*stage.preview, "id"])))


def _rows(rows: Sequence[Row], fields: Sequence[str]) -> dg.TableMetadataValue:
    def shown(row: Row, field: str) -> tuple[str, object]:
        name, value = row.id_column if field == "id" else field, getattr(row, field)
        return name, ids.short(value) if name.endswith("_id") and value else value

    return _table([dict(shown(row, field) for field in fields) for row in rows])


def _table(rows: Sequence[Mapping[str, object]]) -> dg.TableMetadataValue:
    schema = dg.TableSchema([dg.TableColumn(name) for name in (rows[0] if rows else ())])
    return dg.MetadataValue.table([dg.TableRecord({k: _cell(v) for k, v in row.items()}) for row in rows], schema)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.3g}"
    text = "" if value is None else ", ".join(map(str, value)) if isinstance(value, tuple | list) else str(value)
    return text[:CELL_CHARACTERS] + "…" * (len(text) > CELL_CHARACTERS)
