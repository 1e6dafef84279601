import json

import pytest

from watchoa_assets.core.errors import InputError, MissingExtra
from watchoa_assets.core.extras import EXTRAS
from watchoa_assets_tests.evidence.logs import TASK, done_page, pages, read_bytes, replies
from watchoa_assets_tests.shopping import build, make_project, query

CLICKS = ["b0kettle01", "blue", "buy now"]


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    """A tool-calling agent's run as Inspect writes it, with its score edited twice, in both formats."""
    inspect_ai = pytest.importorskip("inspect_ai", reason="the inspect extra is not installed")
    from inspect_ai.dataset import Sample
    from inspect_ai.log import ProvenanceData, edit_score, read_eval_log, write_eval_log
    from inspect_ai.model import ModelOutput, ModelUsage, get_model
    from inspect_ai.scorer import ScoreEdit, includes
    from inspect_ai.solver import generate, use_tools
    from inspect_ai.tool import ToolDef

    shown = iter([*pages()[1:], done_page(0.75)])

    async def search(keywords: str) -> str:
        return next(shown)

    async def click(value: str) -> str:
        return next(shown)

    tools = [
        ToolDef(search, "search_action", "Search.", {"keywords": "Words."}),
        ToolDef(click, "click_action", "Click.", {"value": "Target."}),
    ]
    outputs = [
        ModelOutput.for_tool_call("mockllm", "search_action", {"keywords": "blue kettle"}),
        *(ModelOutput.for_tool_call("mockllm", "click_action", {"value": value}) for value in CLICKS),
        ModelOutput.from_content("mockllm", "I bought it."),
    ]
    for output in outputs:
        output.usage = ModelUsage()  # or the mock model fetches a tokenizer to count with
    samples = [Sample(pages()[0], id="kettle", target="bought", metadata={"category": "kitchen"})]
    folder = tmp_path_factory.mktemp("inspect")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_DATA_HOME", str(folder))
        [run] = inspect_ai.eval(
            inspect_ai.Task(samples, solver=[use_tools(tools), generate()], scorer=includes()),
            model=get_model("mockllm/model", custom_outputs=outputs),
            log_dir=str(folder),
            display="none",
        )
    log = read_eval_log(run.location)
    for edit, author, reason in [
        ({"value": "I"}, "reviewer-a", "too dear"),
        ({"explanation": "x"}, "reviewer-b", "agreed"),
    ]:
        edit_score(
            log, "kettle", "includes", ScoreEdit(**edit, provenance=ProvenanceData(author=author, reason=reason))
        )
    for kind in ("eval", "json"):
        write_eval_log(log, folder / f"edited.{kind}")
    return {kind: (folder / f"edited.{kind}").read_bytes() for kind in ("eval", "json")}


def test_a_sample_is_an_episode_and_its_score_edits_are_history(tmp_path, logs):
    [found] = read_bytes(tmp_path, logs["eval"])
    assert read_bytes(tmp_path, logs["json"]) == [found]
    assert found.position == "sample kettle, epoch 1"
    assert (found.episode.instruction, found.episode.reward, found.episode.category) == (TASK, 0.75, "kitchen")
    assert [json.loads(reply.tool_calls[0].arguments).get("value") for reply in replies(found)] == [None, *CLICKS]
    assert [(row.scorer, row.sequence, row.value, row.author, row.reason) for row in found.scores] == [
        ("includes", 0, '"C"', None, None),
        ("includes", 1, '"I"', "reviewer-a", "too dear"),
        ("includes", 2, '"I"', "reviewer-b", "agreed"),
    ]


def test_score_edits_are_stored_as_history_of_each_repeat(tmp_path, logs):
    for suffix, content in logs.items():
        (tmp_path / f"log.{suffix}").write_bytes(content)
    build(make_project(tmp_path, '[checkpoints.only]\nrecorded = ["log.*"]'))
    edits = query(
        tmp_path, "SELECT author FROM logged_scores JOIN episodes USING (episode_id) ORDER BY occurrence, sequence"
    )
    assert [row["author"] for row in edits] == [None, "reviewer-a", "reviewer-b"] * 2
    assert query(tmp_path, "SELECT DISTINCT label_source FROM decisions") == [{"label_source": "rule"}]


def test_a_failed_sample_and_a_damaged_log_say_so(tmp_path, logs):
    log = json.loads(logs["json"])
    error = {"message": "quota spent", "traceback": "", "traceback_ansi": ""}
    log["samples"].append({**log["samples"][0], "id": "lamp", "error": error})
    assert "quota spent" in read_bytes(tmp_path, json.dumps(log))[1].episode.mishaps[0].cause
    with pytest.raises(InputError, match="Inspect cannot read"):
        read_bytes(tmp_path, json.dumps({**log, "samples": [{}]}))
    with pytest.raises(InputError, match="cut short"):
        read_bytes(tmp_path, logs["eval"][:500])


def test_without_the_extra_the_message_names_it(tmp_path, monkeypatch):
    monkeypatch.setitem(EXTRAS, "inspect", ("inspect-ai>=99",))
    with pytest.raises(MissingExtra, match=r"\[inspect\]"):
        read_bytes(tmp_path, json.dumps({"version": 2, "eval": {"task": "t", "model": "m", "dataset": {}}}))
