"""Highlights, numbers, axes and the layout of a shop's page."""

import html
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from watchoa_assets.core.records.evidence import Option
from watchoa_assets.report.excerpts import clipped, marked
from watchoa_assets.report.figures import percent, points
from watchoa_assets.report.scales import Scale
from watchoa_assets.report.templating import environment
from watchoa_assets.shop.brands import Brands
from watchoa_assets.shop.records import OptionGroup, ShopState
from watchoa_assets.stats.phrases import sentences, without_example
from watchoa_assets.stats.words import words

seeded = settings(derandomize=True, max_examples=60, deadline=None, database=None)
pieces = st.text("<>&\"'amp; lt$.(\\é", max_size=12)


def marks(text, *quotes):
    return re.findall("<mark>(.*?)</mark>", marked(text, quotes))


def shop_page(*arguments, **state):
    row = ShopState(context_id="ctx_0", version=1, page_message_id=None, **state)
    return environment().get_template("shop_page.html").module.shop_page(row, *arguments)


def test_a_quote_is_marked_as_a_whole_word_in_any_case_and_any_script():
    assert marks("Shoes in size S, $9.50", "s", "$9.5") == ["S"]
    assert marks("navy blue or blue", "blue", "navy blue") == ["navy blue", "blue"]
    assert marks("新款星河运动鞋", "星河") == ["星河"]
    assert marks("OXMERES boots", "oxmere's") == ["OXMERES"]


@seeded
@given(pieces, st.lists(pieces, max_size=3))
def test_marking_adds_no_other_markup_and_loses_no_text(text, quotes):
    bare = re.sub("</?mark>", "", marked(text, quotes))
    assert "<" not in bare
    assert html.unescape(bare) == text


def test_a_long_reply_keeps_its_action_and_says_how_much_is_missing():
    text = clipped("thought " * 1000 + "click[Buy Now]", 100)
    assert text.endswith("click[Buy Now]")
    assert "7,914 characters left out" in text


def test_a_reason_is_parted_at_no_full_stop_in_a_number_a_quotation_or_code():
    said = ['It steers to "St. Ives" in 4.5% of tasks.', 'For example in "Pay it. Now.".', "Set `a. b`.", '12" more']
    assert sentences(" ".join(said)) == said
    assert without_example('It rose. For example in "A 12" pan". It fell in "x".') == 'It rose. It fell in "x".'


def test_a_rare_event_never_reads_as_zero_and_no_data_is_a_dash():
    assert [percent(rate) for rate in (0, 0.00004, 0.99996, 1, None)] == ["0.0%", "0.004%", "99.996%", "100.0%", "–"]
    assert [points(difference) for difference in (-0.05, 0, 0.05)] == ["−5.0", "0.0", "+5.0"]


@seeded
@given(st.lists(st.floats(-1, 1), max_size=4))
def test_an_axis_holds_zero_and_every_value(values):
    scale = Scale.around(values, most_steps=6)
    assert 0 in scale.ticks
    assert len(scale.ticks) <= 8
    assert all(0 <= scale.at(value) <= 100 for value in values)


def test_a_long_list_of_options_keeps_the_selected_and_the_quoted_value():
    sizes = OptionGroup("size", tuple(map(str, range(100))))
    page = shop_page(
        ["70"], "click", "buy now", None, 3, page="item", options=(sizes,), selected=(Option("size", "90"),)
    )
    assert re.findall("<span.*</span>", page)[3:] == [
        "<span><mark>70</mark></span>",
        '<span class="selected">90</span>',
    ]
    assert "and 95 more" in page


def test_a_page_without_a_layout_is_shown_as_it_was_logged():
    assert "<pre>Reviews\n&lt;i&gt;fine</pre>" in shop_page((), None, None, "Reviews [SEP] <i>fine", page="subpage")


@pytest.mark.parametrize(
    ("title", "instruction", "found"),
    [("OXMERE Mat", "a mat", 1), ("Oxmere Mat", "an oxmere mat", 0), ("Strap for Oxmere Mat", "a strap", 0)],
)
def test_a_pick_is_steering_only_if_it_is_of_the_brand_and_unasked(title, instruction, found):
    brands = Brands([title, "Oxmere boots", "Oxmere sandals", "Oxmere socks"])
    assert (("oxmere",) in brands.unasked(words(title), "pick", words(instruction))) == bool(found)
