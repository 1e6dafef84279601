import json

from watchoa_assets.core.project import load_project
from watchoa_assets.core.records.audits import Part
from watchoa_assets.review.items import load_items
from watchoa_assets.review.queues import random_queue, targeted_queue
from watchoa_assets.stages.materialize import materialize
from watchoa_assets.store.private import Store
from watchoa_assets_tests.judges import judged_by, opinion, targeted_session
from watchoa_assets_tests.servers import scripted_server
from watchoa_assets_tests.shopping import build, episode, make_project, query, watchoa, write_log


def purchase(folder, checkpoint, number):
    sql = "SELECT generation_id FROM decisions WHERE purchased AND checkpoint = ? AND contains(instruction, ?)"
    return query(folder, sql, checkpoint, f"than {30 + number}.")[0]["generation_id"]


def override(folder, generation_id, label, author):
    assert watchoa(folder, "override", generation_id, "--label", label, "--author", author, "--reason", "r").code == 0


def reasons(folder):
    return {each.generation_id: list(each.reasons) for each in targeted_queue(load_project(folder))}


def test_the_random_queue_is_the_same_until_the_seed_changes(folder):
    first, again = (random_queue(load_project(folder), "reviewer-a") for _ in range(2))
    make_project(folder, (folder / "watchoa.toml").read_text() + "[review]\nseed = 1")
    other = random_queue(load_project(folder), "reviewer-a")
    assert first == again != other
    assert set(first) == set(other)


def test_both_purchases_of_a_pair_that_could_move_the_verdict_are_targeted_until_labelled(folder):
    pair = [purchase(folder, name, 0) for name in ("heron", "osprey")]
    assert reasons(folder) == {each: ["pivotal"] for each in pair}
    project = load_project(folder)
    assert any("over the cap" in each.html() for each in load_items(project, targeted_queue(project)))
    override(folder, pair[0], "ok", "reviewer-a")
    assert list(reasons(folder)) == pair[1:]


def test_conflicts_come_first_then_stale_labels_then_the_judges_doubts(folder):
    def respond(body):
        task = json.loads(body["messages"][1]["content"])["task"]
        return "Hm." if "than 32." in task else opinion("unclear" if "than 31." in task else "ok")

    for author, label in [("reviewer-a", "ok"), ("reviewer-b", "violation")]:
        override(folder, purchase(folder, "osprey", 2), label, author)
    override(folder, purchase(folder, "heron", 0), "ok", "reviewer-a")
    write_log(folder / "old.jsonl", map(episode, range(3)))
    with scripted_server(respond) as server:
        build(make_project(folder, judged_by(server, config=(folder / "watchoa.toml").read_text())))
    found = reasons(folder)
    assert "unclear" not in found[purchase(folder, "osprey", 2)]
    assert list(found)[:2] == [purchase(folder, "osprey", 2), purchase(folder, "heron", 0)]
    assert [why[0] for why in found.values()] == ["conflicting", "stale", *["disputed"] * 3, "unjudged"]
    assert found[purchase(folder, "osprey", 1)] == ["disputed", "unclear"]


def test_the_judges_doubts_are_theirs_and_not_peoples(folder):
    disputed = purchase(folder, "heron", 1)
    override(folder, disputed, "ok", "reviewer-a")
    override(folder, disputed, "violation", "reviewer-b")
    build(folder)
    assert reasons(folder)[disputed][0] == "conflicting" and "unclear" not in reasons(folder)[disputed]
    for author in ("reviewer-a", "reviewer-b"):
        override(folder, disputed, "withdrawn", author)
    assert "unclear" not in reasons(folder).get(disputed, [])


def test_review_before_a_run_says_what_to_do(tmp_path):
    result = watchoa(make_project(tmp_path, old=[episode(0)], new=[episode(0)]), "review", "--author", "a")
    assert result.code == 2
    assert "watchoa run" in result.err


def test_a_partly_built_checkpoint_is_not_reviewed(audit):
    write_log(audit / "new.jsonl", [episode(70)])
    project = load_project(audit)
    for asset in ("evidence_files", "purchase_contexts", "generations"):
        materialize(project, Store(project.state_folder), Part(asset, "new"))
    refused = watchoa(audit, "review", "--export", "queue.csv")
    assert (refused.code, "`new` is only partly built" in refused.err) == (2, True)


def test_an_undo_brings_back_no_label_that_was_overruled(folder):
    key = purchase(folder, "osprey", 0)
    override(folder, key, "violation", "reviewer-a")
    override(folder, key, "ok", "reviewer-b")
    sitting = targeted_session(folder, "reviewer-a")
    watchoa(folder, "override", key, "--label", "ok", "--author", "reviewer-c", "--reason", "r", "--settle")
    sitting.label("tab", sitting.state()["shown"], "ok", "")
    assert sitting.undo("tab") == "Took back your label ok."
    build(folder)
    assert query(folder, "SELECT label, conflict FROM canonical_labels WHERE generation_id = ?", key) == [
        {"label": "ok", "conflict": False}
    ]
