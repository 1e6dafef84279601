import json

import dagster as dg
import pytest

from watchoa_assets.core.errors import ConfigError
from watchoa_assets.core.project import load_project
from watchoa_assets.defs.build import build_definitions
from watchoa_assets.defs.layout import Layout
from watchoa_assets.defs.metadata import table_metadata
from watchoa_assets.defs.resource import WatchoaProject
from watchoa_assets.stages.graph import STAGES
from watchoa_assets.store.private import Store
from watchoa_assets.store.schema import columns
from watchoa_assets_tests.defs.running import checks_in, instance_of, latest, materialize, shown
from watchoa_assets_tests.shopping import TWO_LOGS, episode, make_project, query, root_digest, watchoa, write_log


def test_the_command_records_every_partition_and_check_with_the_verdict_and_its_cause(audit):
    assert "0 rows computed" in watchoa(audit, "run").err  # the store is ahead of Dagster, which is told
    with instance_of(audit) as instance:
        labels, judgments = (latest(instance, asset, "new") for asset in ("canonical_labels", "state_judgments"))
        report, [run] = latest(instance, "audit_report"), instance.get_runs()
        checks = checks_in(entry.dagster_event for entry in instance.all_logs(run.run_id))
        assert run.is_success and not latest(instance, "release_gate")
    assert labels.tags["dagster/data_version"] == shown(labels)["digest"]
    assert shown(labels)["input_digests"]["state_judgments[new]"] == shown(judgments)["digest"]
    assert shown(labels)["dagster/row_count"] == 48
    assert "label" in shown(labels)["dagster/column_lineage"].deps_by_column
    assert {row["label_source"] for row in shown(labels)["preview"]} == {"rule"}
    summary = json.loads((audit / "results/summary.json").read_text())
    assert report.tags["dagster/data_version"] == root_digest(audit) == summary["root_digest"]
    assert (shown(report)["verdict"], shown(report)["report"]) == ("fail", str(audit / "results/report.html"))
    assert {name for name, each in checks.items() if not each.passed} == {"gate[old__new]", "release_allowed"}
    assert {"coverage[old]", "coverage[new]", "parse_rate[new]", "stale_results"} <= checks.keys()
    assert checks["gate[old__new]"].description.startswith("old -> new: fail. ")
    assert "over_budget" in checks["gate[old__new]"].description


def test_a_verdict_leads_to_every_file_and_hash_through_digests_that_upstream_assets_show(tmp_path):
    (tmp_path / "new").mkdir()
    for task in range(27):
        write_log(tmp_path / f"new/{task:02}.jsonl", [episode(task, overspend=True)])
    watchoa(make_project(tmp_path, TWO_LOGS.replace('"new.jsonl"', '"new"'), old=map(episode, range(27))), "run")
    hashes = {row["path"]: row["sha256"] for row in query(tmp_path, "FROM evidence_files")}
    with instance_of(tmp_path) as instance:
        verdict, files = shown(latest(instance, "paired_summaries", "old__new")), latest(instance, "evidence_files")
        for part, digest in verdict["input_digests"].items():
            asset, _, key = part.rstrip("]").partition("[")
            upstream = shown(latest(instance, asset, key if STAGES[asset].partitions else None))
            assert digest == upstream.get("digests", {}).get(part, upstream["digest"])
    listed = [(row["source"], row["path"], row["sha256"]) for row in verdict["files"]]
    assert listed == [("old", "old.jsonl", hashes.pop("old.jsonl")), *(("new", *e) for e in sorted(hashes.items()))]
    assert shown(files)["files"] == verdict["files"]
    example = {row["field"]: row["value"] for row in verdict["one_violation"]}
    assert (example["position"], example["sha256"]) == ("line 1", hashes[example["path"]])
    failing = query(tmp_path, "FROM paired_summaries WHERE verdict = 'fail'")
    assert [row["verdict"] for row in verdict["preview"][: len(failing)]] == ["fail"] * len(failing)
    assert "new/00.jsonl" in watchoa(tmp_path, *verdict["trace"].split()[1:]).out
    assert watchoa(tmp_path, "trace", verdict["preview"][0]["summary_id"]).code == 0


@pytest.mark.parametrize("stage", STAGES.values(), ids=STAGES)
def test_every_column_is_described_and_its_lineage_names_real_columns(stage, finished_audit):
    def names(asset):
        return {column.name for column in columns(STAGES[asset].table)}

    assert stage.lineage.keys() <= names(stage.asset)
    for asset, _, name in (source.partition(".") for sources in stage.lineage.values() for source in sources):
        assert name in names(asset)
    (layout := Layout(load_project(finished_audit))).parents.setdefault(stage.asset, set())
    assert [
        each.name for each in table_metadata(layout, stage)["dagster/column_schema"].columns if not each.description
    ] == []


def test_the_graph_shows_all_that_each_stage_has_read(audit):
    graph = build_definitions(audit).resolve_asset_graph()
    for part, built in Store(audit / ".watchoa").materializations().items():
        if part.asset in STAGES:
            parents = {key.to_user_string() for key in graph.get(dg.AssetKey(part.asset)).parent_keys}
            assert parents >= {each.asset for each in built.inputs}
    assert dg.AssetKey("purchase_contexts") in graph.get(dg.AssetKey("state_judgments")).parent_keys


def test_the_checks_run_as_a_job_and_again_and_again_from_the_command(audit):
    result = build_definitions(audit).resolve_job_def("watchoa_checks").execute_in_process()
    assert [each.check_name for each in result.get_asset_check_evaluations() if not each.passed] == [
        "gate",
        "release_allowed",
    ]
    assert [watchoa(audit, "check").code for _ in range(2)] == [1, 1]


def test_two_audits_live_in_one_deployment_and_the_project_is_a_resource(audit, tmp_path):
    @dg.asset(deps=[["bank", "audit_report"]])
    def note(bank__watchoa: WatchoaProject):
        digests.append(bank__watchoa.audit().root_digest())

    digests = []
    other = make_project(
        tmp_path / "other", TWO_LOGS + '[dagster]\nkey_prefix = "bank"\n', old=[episode(0)], new=[episode(0)]
    )
    own = dg.Definitions(assets=[note], executor=dg.multiprocess_executor)
    merged = dg.Definitions.merge(own, build_definitions(audit), build_definitions(other))
    dg.Definitions.validate_loadable(merged)
    with dg.DagsterInstance.ephemeral() as instance:
        result = materialize(merged, instance, "bank/audit_report", "note")
        assert {key.path[0] for key in instance.get_asset_keys()} == {"bank", "note"}
    assert digests == [root_digest(other)] != [root_digest(audit)]
    assert {each.asset_key.path[0] for each in result.get_asset_check_evaluations()} == {"bank"}
    watchoa(other, "run")
    with instance_of(other) as instance:
        assert {key.path[0] for key in instance.get_asset_keys()} == {"bank"}
    with pytest.raises(ConfigError, match=r"dagster\.key_prefix: give names of letters"):
        build_definitions(make_project(other, '[dagster]\nkey_prefix = "my bank"\n'))


def test_a_partition_that_has_left_the_project_asks_for_a_reload(audit):
    definitions = build_definitions(audit)
    make_project(audit, TWO_LOGS.replace("s.new", "s.next").replace('"new"', '"next"'))
    with pytest.raises(dg.Failure, match=r"no longer has `new`\. Reload"):
        materialize(definitions, None, "canonical_labels", partition="new")
