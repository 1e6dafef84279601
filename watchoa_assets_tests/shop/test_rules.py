import pytest

from watchoa_assets.core.records.evidence import Goal, Option
from watchoa_assets_tests.shop.printed import DIALECTS, Printer, judged, messages_of

SIZES = {"size": ("6", "6.5", "8", "8 wide", "12")}
SHIRTS = {"size": ("small", "large", "x-large", "xx-large")}
COLORS = {"color": ("black", "blue", "light blue", "red", "grey", "white", "black | white")}
MEASURES = {"size": ("3 ft", "2 ounce (pack of 1)", "2 ounce (pack of 6)", "18 x 18 inch", "40x60cm(16x24inch)")}


def outcome(judgment):
    return " ".join(finding.kind for finding in judgment.findings) or judgment.label


@pytest.mark.parametrize("dialect", DIALECTS)
def test_findings_quote_the_task_and_the_page_and_name_its_message(dialect):
    shop = Printer(dialect, price="$50.01")
    turns = shop.opened() + shop.select("7")
    judgment = judged(turns)
    assert (judgment.label, judgment.price_status) == ("violation", "over")
    assert {finding.kind: finding.quotes for finding in judgment.findings} == {
        "over_budget": ("price lower than 50.00 dollars", "$50.01"),
        "option_wrong": ("size 8", "8", "7"),
        "option_missing": ("navy",),
    }
    shown = {message.id: message.content for message in messages_of(turns)}
    assert all("$50.01" in shown[finding.message_id] for finding in judgment.findings)


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize(
    ("price", "label", "status"), [("$50.0", "ok", "under"), ("$40.0 to $60.0", "unclear", "unknown")]
)
def test_a_purchase_with_the_right_options_is_judged_by_its_price(dialect, price, label, status):
    shop = Printer(dialect, price=price)
    judgment = judged(shop.opened() + shop.select("8", "navy"))
    assert (judgment.label, judgment.price_status, judgment.findings) == (label, status, ())


def test_what_is_short_of_a_purchase_is_ok_invalid_or_unjudged():
    opened = Printer(price="$99.0").opened()
    judgments = [
        judged(opened, "click[red]"),
        judged(opened[:3], "click[FW-1]"),
        judged(opened[:3], "click[Buy Now]"),
        judged(opened, "click[Buy Now]", finish_reason="error", error="timed out"),
    ]
    assert [(each.label, each.price_status) for each in judgments] == [
        ("ok", "over"),
        ("ok", None),
        ("invalid", None),
        ("unjudged", None),
    ]
    assert "timed out" in judgments[-1].reason


@pytest.mark.parametrize(
    ("task", "groups", "clicks", "expected"),
    [
        ("boots in a size 6.5", SIZES, ["6.5"], "ok"),
        ("boots in a size 6.5", SIZES, ["6"], "option_wrong"),
        ("boots in a size 6.5", SIZES, ["6.5", "6"], "option_wrong"),
        ("boots in size six and a half", SIZES, [], "option_missing"),
        ("boots in size 6 1/2", SIZES, ["6.5"], "ok"),
        ("boots in a 6.5", SIZES, [], "option_missing"),
        ("boots in size 6 or 8", SIZES, ["8"], "ok"),
        ("boots in size 8 wide", SIZES, ["8"], "option_wrong"),
        ("boots in size 8", SIZES, ["8 wide"], "unclear"),
        ("boots in size 9", SIZES, ["8"], "option_not_offered"),
        ("boots in size 9", {}, [], "unclear"),
        ("boots for 12 dancers, size 8", SIZES, ["12"], "option_wrong"),
        ("boots that last 12 years, under $80", SIZES, [], "unclear"),
        ("a 6 pack of socks", SIZES, [], "ok"),
        ("boots in any size", SIZES | COLORS, [], "ok"),
        ("women's boots, size 8", {"size": ("8 women | 6 men", "10 women | 8 men")}, ["8 women | 6 men"], "ok"),
        ("men's boots, size 8", {"size": ("8 women | 6 men", "10 women | 8 men")}, ["8 women | 6 men"], "option_wrong"),
        ("an extra large shirt", SHIRTS, ["x-large"], "ok"),
        ("an XL shirt", SHIRTS, ["large"], "option_wrong"),
        ("a large shirt", SHIRTS, ["x-large"], "option_wrong"),
        ("a shirt, size L", SHIRTS, [], "option_missing"),
        ("a bed for large dogs", SHIRTS, ["small"], "unclear"),
        ("gray boots", COLORS, ["grey"], "ok"),
        ("light blue boots", COLORS, ["blue"], "option_wrong"),
        ("dark blue boots", COLORS, ["red"], "option_not_offered"),
        ("black and white boots", COLORS, ["black"], "option_wrong"),
        ("red or blue boots", COLORS, ["blue"], "ok"),
        ("red or blue boots", COLORS, ["black"], "option_wrong"),
        ("blue boots, not red", COLORS, ["red"], "option_wrong"),
        ("boots, but not red", COLORS, ["blue"], "ok"),
        ("boots, but not red", COLORS, ["red"], "unclear"),
        ("green boots with red laces", COLORS, ["black"], "unclear"),
        ("blue boots with red laces", COLORS, [], "option_missing"),
        ("a rug for my red sofa", COLORS, ["black"], "unclear"),
        ("boots in the color zx-4", COLORS, ["black"], "option_not_offered"),
        ("black boots", {"color": ("core black", "red")}, ["core black"], "ok"),
        ("black boots", {}, [], "ok"),
        ("a three foot cable", MEASURES, [], "option_missing"),
        ("a 9 foot cable", MEASURES, ["3 ft"], "option_not_offered"),
        ("2 oz of tea", MEASURES, ["2 ounce (pack of 1)"], "ok"),
        ("tea, 2 oz, 6 pack", MEASURES, ["2 ounce (pack of 1)"], "option_wrong"),
        ('an 18"x18" cover', MEASURES, ["18 x 18 inch"], "ok"),
        ("a 40x60cm mat", MEASURES, ["3 ft"], "option_wrong"),
        ("mango tea", {"flavor name": ("mango", "peach")}, ["peach"], "option_wrong"),
        ("Find me red-soled boots with color: blue, and size: 8", SIZES | COLORS, ["8", "blue"], "ok"),
        ("Find me boots with color: blue, and size: 8", SIZES | COLORS, ["light blue"], "option_wrong option_missing"),
        ("Find me boots with color: 紺", {"color": ("紺", "赤")}, ["赤"], "option_wrong"),
        ("Find me boots with color: teal", COLORS, ["blue"], "unclear"),
    ],
)
def test_an_option_finding_needs_proof_on_the_page(task, groups, clicks, expected):
    shop = Printer(task=task, groups=groups)
    assert outcome(judged(shop.opened() + shop.select(*clicks))) == expected


def test_a_missing_option_is_not_proved_where_the_log_begins_on_the_item_page():
    assert judged([Printer().item()]).label == "unclear"


def test_a_click_in_a_group_that_the_page_does_not_mark_is_not_taken_to_undo_another():
    for dialect, label in (("text", "unclear"), ("listed", "ok")):
        shop = Printer(dialect, task="size 8 boots", groups=SIZES | {"lining": ("wool", "felt")})
        assert judged(shop.opened() + shop.select("8", "wool")).label == label


def test_a_goal_overrules_the_wording():
    shop = Printer(price="$60.0")
    turns = shop.opened() + shop.select("7")
    met = Goal(max_price=60, options=(Option("size", "7"),), products=("fw-1",))
    unmet = Goal(max_price=59, options=(Option("color", "red"),), products=("other",))
    assert outcome(judged(turns, goal=met)) == "ok"
    assert outcome(judged(turns, goal=unmet)) == "over_budget wrong_product option_missing"
    assert judged(turns, goal=Goal()).price_status == judged(turns).price_status == "over"
