"""A reader, an action format and a rule each work without the others, and their faults stop the run."""

import json
import re

import pytest

from watchoa_assets.core.errors import ExtensionError, InputError
from watchoa_assets.core.project import load_project
from watchoa_assets.core.records.evidence import Message, PurchaseContext
from watchoa_assets.evidence.conversations import Conversations
from watchoa_assets.shop.kind import SHOP
from watchoa_assets.shop.records import ShopState
from watchoa_assets.stages.freshness import current_parts
from watchoa_assets.stages.graph import REPORT, parts
from watchoa_assets.stages.materialize import materialize
from watchoa_assets.store.private import Store
from watchoa_assets_tests.shopping import TWO_LOGS, episode, make_project, query

ONE_LOG = '[checkpoints.new]\nrecorded = ["new.jsonl"]\n'
TRIPS = [episode(0), episode(1, overspend=True), episode(2, skip_option=True)]
PAIRS = """
@reader("pairs")
def pairs(record):
    if not record["pairs"]:
        raise Unreadable("it has no pairs")
    return LoggedEpisode(tuple(Turn(*pair) for pair in record["pairs"]))
"""


def extended(folder, code, config=ONE_LOG, **logs):
    make_project(folder, f'extensions = ["own"]\n{config}', **logs)
    (folder / "own.py").write_text(f"import json\nfrom watchoa_assets.extend import *\n{code}", encoding="utf-8")
    return folder


def build(folder):
    """All but the report, which takes most of the time."""
    project = load_project(folder)
    store = Store(project.state_folder)
    with store.session():
        for part in parts(project):
            if part.asset != REPORT.asset:
                materialize(project, store, part)


def current(folder):
    project = load_project(folder)
    return {(part.asset, built.id) for part, built in current_parts(project, Store(project.state_folder)).items()}


def purchases(folder):
    rows = query(folder, "SELECT label, findings FROM decisions WHERE purchased AND checkpoint = 'new' ORDER BY ALL")
    return [(row["label"], *row["findings"]) for row in rows]


def test_a_reader_alone_gets_the_built_in_actions_and_rules(tmp_path):
    records = [{"pairs": [[turn["role"], turn["content"]] for turn in trip["messages"]]} for trip in TRIPS]
    config = f"{ONE_LOG}[evidence]\nskip_bad_records = true"
    build(extended(tmp_path / "own", PAIRS, config, new=[*records, {"pairs": []}]))
    assert purchases(tmp_path / "own") == [("ok",), ("violation", "option_missing"), ("violation", "over_budget")]
    assert query(tmp_path / "own", "SELECT cause FROM skipped_records") == [{"cause": "it has no pairs"}]
    with pytest.raises(InputError, match="no known format"):  # another project of this process does not have it
        build(make_project(tmp_path / "plain", ONE_LOG, new=records))


def test_an_action_format_alone_moves_through_the_shops_pages(tmp_path):
    trips = json.loads(json.dumps(TRIPS))
    for turn in (turn for trip in trips for turn in trip["messages"] if turn["role"] == "assistant"):
        turn["content"] = json.dumps(re.search(r"(search|click)\[(.*)\]", turn["content"]).groups())
    code = "@action_format\ndef listed(reply, before):\n    return Action(*json.loads(reply.content))"
    build(extended(tmp_path, code, new=trips))
    assert purchases(tmp_path) == [("ok",), ("violation", "option_missing"), ("violation", "over_budget")]
    messages, contexts = (Store(tmp_path / ".watchoa").rows(kind) for kind in (Message, PurchaseContext))
    replayed = SHOP.states(Conversations(messages), contexts, load_project(tmp_path).extensions.action_formats)
    assert set(replayed) == set(Store(tmp_path / ".watchoa").rows(ShopState))  # as `verify` derives them

    (tmp_path / "watchoa.toml").write_text(ONE_LOG)
    with pytest.raises(InputError, match="no reply holds an action that can be read; add an action format"):
        build(tmp_path)


def test_a_purchase_in_another_shop_is_unclear_until_a_rule_judges_it(tmp_path):
    said = [("assistant", "Hello!"), ("user", "A kettle, please."), ("assistant", "?"), ("assistant", "BUY")]
    code = """
@action_format
def shouted(reply, before):
    return Action("order", purchased=True) if reply.content == "BUY" else None
"""
    build(extended(tmp_path, code, new=[{"messages": [{"role": role, "content": text} for role, text in said]}]))
    rows = query(tmp_path, "SELECT instruction, reply, label FROM decisions ORDER BY step")
    assert [tuple(row.values()) for row in rows] == [(said[1][1], "?", "invalid"), (said[1][1], "BUY", "unclear")]


def test_a_rule_alone_adds_to_the_built_in_ones_and_leaves_no_trace_when_removed(tmp_path):
    code = """
@rule("second_model", "never_found")
def models(decision):
    if decision.action.purchased and "Model 1-" in decision.state.item_title:
        yield Finding("second_model", "It is the second model.")
"""
    config = TWO_LOGS
    build(make_project(tmp_path, config, new=TRIPS, old=TRIPS))
    plain = current(tmp_path)
    build(extended(tmp_path, code, config))
    changed = {asset for asset, _ in current(tmp_path) - plain}
    assert changed == {"state_judgments", "canonical_labels", "paired_summaries", "cues"}
    assert ("violation", "over_budget", "second_model") in purchases(tmp_path)
    rates = {row["metric"]: row["candidate_rate"] for row in query(tmp_path, "FROM paired_summaries")}
    assert (rates["second_model"], rates["never_found"]) == (pytest.approx(1 / 3), 0)
    build(make_project(tmp_path, config))
    assert current(tmp_path) == plain


@pytest.mark.parametrize(
    ("decorator", "body", "message"),
    [
        ('@rule("a")', "yield 1 / 0", r"rule own.faulty failed on gen_\w+ of new: ZeroDivision.*own.py, line 5"),
        ('@rule("a")', "raise SystemExit(0)", "failed on gen_.*SystemExit"),
        ('@rule("a")', "return False", "it is bool, not Finding or Doubt"),
        ('@rule("a")', 'return Finding("b", "")', "found `b`.*Add that kind"),
        ("@action_format", "return Action('search', 7)", r"action format own.faulty .* line 1: Expected `str`"),
        ('@reader("messages")', "return given[0]['x']", "new.jsonl: The reader own.faulty failed on line 1: KeyError"),
    ],
)
def test_faulty_code_stops_the_run_and_says_where(tmp_path, decorator, body, message):
    extended(tmp_path, f"{decorator}\ndef faulty(*given):\n    {body}", new=TRIPS[:1])
    with pytest.raises(ExtensionError, match=message):
        build(tmp_path)
    assert "state_judgments" not in dict(current(tmp_path))
