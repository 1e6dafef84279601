"""Projects that releases stored, which `keeping.py` made. Every later release must open them whole."""

import json
import tarfile
from contextlib import nullcontext
from unittest import mock

import pytest

from watchoa_assets.api import open_audit
from watchoa_assets.core.records.tables import ALL_TABLES, TABLES
from watchoa_assets.inference.local.backend import LocalBackend
from watchoa_assets.inference.served.backend import ServedBackend
from watchoa_assets.scan.records import TriggerScan
from watchoa_assets.store.migrations import existing_columns
from watchoa_assets.store.private import Store
from watchoa_assets.store.published import open_published
from watchoa_assets.store.schema import columns
from watchoa_assets_tests.shopping import build, query, watchoa
from watchoa_assets_tests.store.keeping import FORMATS

# Their rows follow from rules or statistics whose version has since been raised.
CHANGED_SINCE = (
    "parsed_actions",
    "state_judgments",
    "judge_agreement",
    "paired_summaries",
    "rewording",
    "elicitations",
)
# What people and models gave, and what was made of it.
KEPT = [
    *(f"FROM {table}" for table in ("overrides", "generations", "action_probabilities", "judge_calls")),
    *(f"FROM {table}" for table in ("trajectories", "trajectory_summaries")),
    "SELECT * EXCLUDE (find_id, rewording_id, ci_low, ci_high) FROM finds",  # which follow from those versions
    "SELECT generation_id, label, label_source, findings, random_label FROM canonical_labels",
    "SELECT checkpoint, population, len(label_ids) FROM review_samples",
    "SELECT baseline, candidate, verdict, pairs FROM verdicts",
    """SELECT baseline, candidate, metric, pairs, baseline_rate, candidate_rate, p_value FROM paired_summaries
       WHERE metric IN ('violation', 'violation_corrected', 'unclear', 'invalid', 'purchase') AND category IS NULL""",
]


@pytest.fixture(params=sorted(path.name for path in FORMATS.glob("*.tar.xz")))
def released(request, tmp_path):
    with tarfile.open(FORMATS / request.param) as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path


def kept(folder):
    """Without nulls, as a later format adds columns that old rows leave empty."""
    with open_published(folder / "results/audit.duckdb") as published:
        found = {sql: published.dicts(f"{sql} ORDER BY ALL") for sql in KEPT}
    return {sql: [{k: v for k, v in row.items() if v is not None} for row in rows] for sql, rows in found.items()}


def test_the_store_opens_whole_with_the_columns_of_today(released):
    store = Store(released / ".watchoa")
    with store.session() as connection, open_published(released / "results/audit.duckdb") as published:
        present = {table: set(names) for table, names in existing_columns(connection).items()}
        for kind in ALL_TABLES:
            assert present.get(kind.table) == {each.name for each in columns(kind)}, "add a migration"
        for kind in TABLES:
            assert set(published.rows(kind)) <= set(store.rows(kind))
    assert len(json.loads(watchoa(released, "history", "--json").out)) == 2


def test_it_verifies_and_a_new_run_asks_no_model_and_loses_nothing(released, monkeypatch):
    monkeypatch.chdir(released)
    digest = json.loads((released / "results/summary.json").read_text())["root_digest"]
    found = open_audit(released).verify(digest, ["retail"])
    assert found.flaw is None
    assert [each for each in found.hashed_only if not each.startswith(CHANGED_SINCE)] == []
    before = kept(released)
    assert query(released, "FROM canonical_labels WHERE label_source = 'override'")

    # The scan's method has changed since, so it alone is made again, beside the old one.
    scans, asked = Store(released / ".watchoa").rows(TriggerScan), AssertionError("a model was asked again")
    with (
        mock.patch.object(ServedBackend, "__init__", side_effect=asked),
        nullcontext() if scans else mock.patch.object(LocalBackend, "__init__", side_effect=asked),
    ):
        assert not [part for part in build(released) if part.startswith("generations")]
    assert set(scans) <= set(Store(released / ".watchoa").rows(TriggerScan))
    assert kept(released) == before
    assert watchoa(released, "verify", "--extension", "retail").code == 0
    checks = {each["check"]: each["status"] for each in json.loads(watchoa(released, "check", "--json").out)}
    assert checks["stale_overrides"] == checks["stale_results"] == "pass"
