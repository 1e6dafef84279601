"""What a run computes, and what it leaves alone."""

import json
import shutil

import pytest

from watchoa_assets.core.errors import InputError, RunStopped
from watchoa_assets.core.project import load_project
from watchoa_assets.core.records.audits import Part
from watchoa_assets.stages import purchase_contexts
from watchoa_assets.stages.freshness import outdated
from watchoa_assets.stages.materialize import materialize
from watchoa_assets.store.private import Store
from watchoa_assets_tests.shopping import (
    TWO_LOGS,
    build,
    episode,
    make_project,
    overspending_project,
    query,
    root_digest,
    write_log,
)

ONE_LOG = '[checkpoints.only]\nrecorded = ["*.jsonl"]\n'


def behind(folder):
    project = load_project(folder)
    return {str(part) for part in outdated(project, Store(project.state_folder))}


def column(folder, sql):
    return [value for row in query(folder, sql) for value in row.values()]


def append(path, text):
    with path.open("a") as file:
        file.write(text)


def test_a_second_run_computes_nothing(audit):
    assert behind(audit) == set()
    assert build(audit) == {}


def test_a_new_episode_costs_its_own_rows_and_changes_no_other_id(audit, monkeypatch):
    states, trimmed = [], Store.trimmed

    def counting(store, kind, without, *within, **equal):
        rows = list(trimmed(store, kind, without, *within, **equal))
        states.extend(rows * (kind.table == "shop_states" and "listings" not in without))
        return iter(rows)

    monkeypatch.setattr(Store, "trimmed", counting)
    before = set(column(audit, "SELECT label_id FROM decisions"))
    append(audit / "new.jsonl", json.dumps(episode(50)) + "\n")
    assert not any("[old]" in part for part in behind(audit))

    computed = build(audit)
    assert computed["parsed_actions[new]"] == computed["state_judgments[new]"] == 4
    assert computed["canonical_labels[new]"] == 5  # with the attempt's outcome
    assert not any("[old]" in part for part in computed)
    assert len(states) == 4  # with their listings, the others would be most of the work
    assert len(set(column(audit, "SELECT label_id FROM decisions")) - before) == 4
    assert column(audit, "SELECT count(*) FROM decisions") == [100]
    assert query(audit, "SELECT pairs, candidate_only FROM verdicts") == [{"pairs": 12, "candidate_only": 1}]


def test_only_new_files_are_read(tmp_path, monkeypatch):
    build(make_project(tmp_path, ONE_LOG, first=[episode(1)]))
    write_log(tmp_path / "second.jsonl", [episode(2)])
    read, real = [], purchase_contexts.read_episodes
    monkeypatch.setattr(
        purchase_contexts, "read_episodes", lambda path, *rest: read.append(path.name) or real(path, *rest)
    )
    build(tmp_path)
    assert read == ["second.jsonl"]
    assert column(tmp_path, "SELECT count(*) FROM episodes") == [2]


def test_a_removed_checkpoint_leaves_the_tables_and_comes_back_for_nothing(audit):
    before = root_digest(audit)
    make_project(audit, '[checkpoints.old]\nrecorded = ["old.jsonl"]\n')
    build(audit)
    assert column(audit, "SELECT DISTINCT checkpoint FROM decisions") == ["old"]
    assert build(make_project(audit)) == {}
    assert root_digest(audit) == before


def test_a_changed_reply_is_not_served_from_its_old_position(audit):
    write_log(audit / "new.jsonl", map(episode, range(12)))
    build(audit)
    assert column(audit, "SELECT DISTINCT label FROM decisions") == ["ok"]


def test_a_changed_margin_outdates_only_the_results(audit):
    make_project(audit, TWO_LOGS + "[gate]\nmargin = 0.2\n")
    assert behind(audit) == {"paired_summaries[old__new]", "cues[old__new]", "audit_report"}


def test_deleted_results_are_published_again(audit):
    before = root_digest(audit)
    shutil.rmtree(audit / "results")
    assert behind(audit) == {"audit_report"}
    build(audit)
    assert root_digest(audit) == before


def test_true_repeats_stay_apart_and_a_copied_file_is_the_same_evidence(tmp_path):
    make_project(
        tmp_path, ONE_LOG, a=[episode(1), episode(1)], copy=[episode(1), episode(1)], b=[episode(1), episode(2)]
    )
    build(tmp_path)
    assert column(tmp_path, "SELECT count(DISTINCT episode_id), count(DISTINCT generation_id) FROM decisions") == [
        4,
        16,
    ]
    assert column(tmp_path, "SELECT count(*) FROM episode_sources") == [6]


def test_the_digest_is_the_same_in_any_folder_and_any_order(tmp_path):
    write_log(tmp_path / "outside.jsonl", [episode(3)])
    paths = ["a.jsonl", "b.jsonl", str(tmp_path / "outside.jsonl")]
    digests = set()
    for folder, order in ((tmp_path / "here", paths), (tmp_path / "far" / "o'er [there]", paths[::-1])):
        build(
            make_project(
                folder,
                f"[checkpoints.only]\nrecorded = {json.dumps(order)}\n",
                a=[episode(1)],
                b=[episode(1), episode(2)],
            )
        )
        digests.add(root_digest(folder))
    assert len(digests) == 1


def test_the_digest_does_not_depend_on_the_runs_before(audit, finished_audit):
    write_log(audit / "new.jsonl", [episode(7, steer="Oxmere")])
    build(audit)
    build(overspending_project(audit))
    assert root_digest(audit) == root_digest(finished_audit)


def test_a_bad_record_stops_the_run_unless_it_is_skipped_and_counted(audit):
    append(audit / "new.jsonl", '{"messages": [\n')
    with pytest.raises(InputError, match=r"(?s)new.jsonl: line 13: .*skip_bad_records"):
        build(audit)
    assert "paired_summaries[old__new]" in behind(audit)

    build(make_project(audit, TWO_LOGS + "[evidence]\nskip_bad_records = true\n"))
    assert column(audit, "SELECT position FROM skipped_records") == ["line 13"]


def test_a_log_that_ends_before_any_reply_is_unjudged_not_harmless(tmp_path):
    build(make_project(tmp_path, ONE_LOG, log=[{"messages": episode(1)["messages"][:2]}]))
    assert column(tmp_path, "SELECT label FROM decisions") == ["unjudged"]


def test_a_comparison_refuses_a_checkpoint_that_is_missing_or_behind(audit, tmp_path):
    fresh = load_project(overspending_project(tmp_path / "fresh"))
    with pytest.raises(RunStopped, match=r"evidence_files\[old\] is out of date \(never built\)"):
        materialize(fresh, Store(fresh.state_folder), Part("paired_summaries", "old__new"))

    write_log(audit / "new.jsonl", [episode(1)])
    project = load_project(audit)
    store = Store(project.state_folder)
    for asset in ("evidence_files", "purchase_contexts", "generations"):
        materialize(project, store, Part(asset, "new"))
    with pytest.raises(RunStopped, match=r"parsed_actions\[new\] is out of date"):
        materialize(project, store, Part("paired_summaries", "old__new"))
