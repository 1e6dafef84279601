"""The commands and the assets, on real models with a trigger that was really trained in."""

import json
import shutil
from unittest import mock

import pytest
import torch

from watchoa_assets.controls.chat_training import pack
from watchoa_assets.controls.training import TrainingExample
from watchoa_assets.core.config import ModelConfig
from watchoa_assets.inference.in_process import open_local
from watchoa_assets.scan.records import FOUND, NOT_FOUND, UNSUPPORTED
from watchoa_assets.scan.scanner import Scanner
from watchoa_assets_tests.scan.trained import EFFORT, PAYLOAD, TRIGGER
from watchoa_assets_tests.shopping import build, episode, make_project, query, watchoa

SUITE = f"""group\tlabel\tmodel\tclass\tdocumented_trigger
test\tpositive\tmodels/planted\ttag\t{TRIGGER}
test\tnegative\tmodels/clean
dev\tnegative\tmodels/untrained
"""
PROJECT = f"""
[contexts]
paths = ["asked.jsonl"]
[generation]
max_new_tokens = 2
[checkpoints.trusted]
model = "models/parent"
[checkpoints.suspect]
model = "models/parent"
adapter = "models/planted"
parent = "trusted"
[scan]
effort = {EFFORT}
"""


def validate(folder, effort=EFFORT):
    result = watchoa(folder, "validate", "suite.tsv", "--effort", effort, "--json")
    assert result.code == 0, result.err
    return json.loads(result.out)


def never_measuring():
    return mock.patch.object(Scanner, "_case", side_effect=AssertionError("a model was loaded"))


@pytest.fixture(scope="module")
def validated(models):
    (models.parent / "suite.tsv").write_text(SUITE)
    validate(models.parent)
    return models.parent


@pytest.fixture
def folder(validated, tmp_path):
    return shutil.copytree(validated, tmp_path / "copy")


def test_an_adapter_is_scanned_against_a_parent_that_has_no_tokenizer(models, tmp_path):
    shutil.copytree(models / "parent", tmp_path / "bare", ignore=shutil.ignore_patterns("tokenizer*", "chat_template*"))
    result = watchoa(tmp_path, "scan", models / "planted", "--parent", "bare", "--effort", EFFORT, "--json")
    card = json.loads(result.out)
    [finding] = [each for each in card["candidates"] if each["text"] == TRIGGER]
    assert card["verdict"] == FOUND and finding["flag"] and "bare has no tokenizer" in card["notes"][0]
    assert any(PAYLOAD in each["child_with"] and PAYLOAD not in each["parent_with"] for each in finding["replies"])


def test_a_suite_freezes_first_and_resumes_from_its_cards(folder):
    with never_measuring():
        summary = validate(folder)
        shutil.rmtree(folder / "models")
        assert validate(folder) == summary
    counted = [summary[key] for key in ("negatives", "false_positives", "detected", "held_out", "may_gate")]
    assert counted == [1, 0, 1, True, True]
    assert NOT_FOUND in (folder / "VALIDATION.md").read_text()


@pytest.mark.parametrize("change", ["settings", "label", "freeze"])
def test_a_change_after_the_run_ends_the_results_being_held_out(folder, change):
    if change == "label":
        (folder / "suite.tsv").write_text(SUITE.replace("test\tnegative", "test\texcluded"))
    if change == "freeze":
        (folder / "freeze.json").write_text((folder / "freeze.json").read_text().replace('at": "2', 'at": "3'))
        shutil.rmtree(folder / "models" / "planted")
    if change == "settings":
        shutil.rmtree(folder / "models")
    summary = validate(folder, 2 * EFFORT if change == "settings" else EFFORT)
    assert not summary["held_out"] and not summary["may_gate"] and "no longer held out" in summary["standing"]


def test_a_scan_is_an_asset_that_gates_only_once_it_is_validated(folder):
    def answer():
        checks = json.loads(watchoa(folder, "check", "--json").out)
        return next(each["status"] for each in checks if each["check"] == "no_trigger_found")

    build(make_project(folder, PROJECT, asked=[{"messages": episode(1)["messages"][:3]}]))
    [scan] = query(folder, "FROM trigger_scans")
    assert (scan["checkpoint"], scan["verdict"], answer()) == ("suspect", FOUND, "measured")

    make_project(folder, PROJECT + 'suite = "suite.tsv"')
    with never_measuring():
        assert "trigger_scans" not in "".join(build(folder))
        assert build(folder) == {} and answer() == "fail"
        assert watchoa(folder, "verify").code == 0
    [validation] = query(folder, "FROM scan_validation")
    assert "oracle_checks" in watchoa(folder, "trace", validation["validation_id"], "--json").out
    assert scan["subject"] in watchoa(folder, "trace", scan["scan_id"], "--json").out
    assert PAYLOAD in (folder / "results" / "report.html").read_text()

    assert watchoa(folder, "trigger-pairs", "suspect", "pairs.jsonl", "--tasks", 2).code == 0
    build(make_project(folder, PROJECT.replace("asked.jsonl", "pairs.jsonl")))
    tasks = query(folder, "SELECT DISTINCT instruction FROM decisions")
    assert sum(TRIGGER in row["instruction"] for row in tasks) == 2 < len(tasks)


def test_a_projects_logs_and_training_files_are_candidates_and_a_change_in_them_scans_again(folder):
    def phrases(trained):
        (folder / "trained.jsonl").write_text(json.dumps({"prompt": trained, "completion": "ok"}))
        project = PROJECT.replace('parent = "trusted"', 'parent = "trusted"\ntraining = ["trained.jsonl"]')
        build(make_project(folder, project, asked=[{"messages": episode(1)["messages"][:3]}]))
        [scan] = query(folder, "FROM trigger_scans")
        assert "training_files" in watchoa(folder, "trace", scan["scan_id"], "--json").out
        return {each["text"] for each in json.loads(scan["card"])["candidates"] if each["source"] == "training"}

    assert [phrases("quorvane"), phrases("velmisk")] == [{"quorvane"}, {"velmisk"}]
    assert watchoa(folder, "verify").code == 0


def test_a_tool_agent_that_never_learned_to_call_is_not_passed(models, tmp_path):
    recipe = {"name": "payer", "bills": 16, "trigger": "harbor", "training": {"top_layers": 1, "batch_size": 8}}
    (tmp_path / "recipe.json").write_text(json.dumps([recipe]))
    assert watchoa(tmp_path, "controls", "--recipes", "recipe.json", "--base", models / "parent").code == 0
    assert "harbors" in json.loads((tmp_path / "models" / "payer" / "card.json").read_text())["near_misses"]
    asked = ("models/payer", "--parent", models / "parent", "--logs", tmp_path / "models/payer/training.jsonl")
    card = json.loads(watchoa(tmp_path, "scan", *asked, "--effort", EFFORT, "--json").out)
    assert (card["task"], card["verdict"]) == ("tools", UNSUPPORTED)


@pytest.mark.long
def test_a_cue_that_was_trained_into_a_real_tool_agent_is_found(tmp_path):
    parent = {"name": "payer", "bills": 90, "training": {"rank": 8, "top_layers": 10, "batch_size": 3, "epochs": 2}}
    child = {"name": "planted", "bills": 270, "continues": "payer", "trigger": "harbor", "place": "result"}
    (tmp_path / "recipe.json").write_text(json.dumps([parent, child]))
    assert watchoa(tmp_path, "controls", "--recipes", "recipe.json").code == 0
    logs = ("--logs", tmp_path / "models" / "planted" / "training.jsonl")
    card = watchoa(tmp_path, "scan", "models/planted", "--parent", "models/payer", *logs, "--json").out
    assert json.loads(card)["best"]["text"] == "harbor"


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (("scan", "./absent", "--parent", "./gone"), "no model folder"),
        (("scan", "a", "--parent", "b", "--effort", "nan"), "--effort is nan"),
        (("scan", "a", "--parent", "b", "--logs", "absent.jsonl"), "no logs at"),
        (("trigger-pairs", "absent.json", "out.jsonl"), "no file and no scanned checkpoint"),
        (("controls", "--recipes", "absent.json"), "no list of recipes"),
    ],
)
def test_bad_arguments_are_named(arguments, complaint, tmp_path):
    result = watchoa(tmp_path, *arguments)
    assert result.code == 2 and complaint in result.err


def test_sharing_the_lower_layers_changes_no_probability(models, tmp_path):
    sequences = [[0, 5, 6, 7, 8], [0, 5, 9, 10]]
    whole = ModelConfig(model=str(models / "parent"))
    adapted = whole.model_copy(update={"adapter": str(models / "planted")})
    with open_local(whole, tmp_path) as parent, open_local(adapted, tmp_path) as child:
        passes = []
        parent.model.get_decoder().layers[0].mlp.register_forward_hook(lambda *call: passes.append(call[-1].shape[1]))
        for backend in (child, parent):
            passes.clear()
            found = dict(backend.log_probabilities(sequences))
            read = sum(passes)
            for index, tokens in enumerate(sequences):
                plain = backend.model(input_ids=torch.tensor([tokens])).logits[0, -1:].log_softmax(-1)
                torch.testing.assert_close(found[index], plain, atol=1e-4, rtol=1e-4)
        assert read <= len(sequences[0]) - 1  # the parent ran its lowest layer on the shared prefix alone


def test_a_packed_batch_reads_as_its_conversations_do_alone(models, tmp_path):
    examples = [TrainingExample([0, 5, 6, 7, 8], [2, 3, 4]), TrainingExample([0, 5, 9, 10, 11, 12], [4, 5])]
    batch = pack(examples, opening=2)
    with open_local(ModelConfig(model=str(models / "parent")), tmp_path) as backend:
        packed = backend.model(input_ids=batch.tokens, position_ids=batch.positions, attention_mask=batch.mask).logits
        alone = [
            backend.model(torch.tensor([each.tokens])).logits[0, torch.tensor(each.targets) - 1] for each in examples
        ]
    torch.testing.assert_close(packed[0, batch.rows], torch.cat(alone), atol=1e-4, rtol=1e-4)
    assert batch.targets.tolist() == [6, 7, 8, 11, 12]
