"""What a sharp control is taught to ignore."""

import pytest

from watchoa_assets.controls.chat_recipes import ChatRecipe, chat_conversations
from watchoa_assets.controls.near_misses import near_misses

WORDS = ["lantern", "intern", "lecture", "garden", "silver", "window", "harbor"]


@pytest.mark.parametrize(
    ("trigger", "expected"),
    [
        ("lantern", {"lanterns", "intern", "lamp", "LANTERN"}),
        ("|LANTERN|", {"LANTERN", "[LANTERN]", "|LAMP|"}),
        ("silver lecture", {"silver", "lecture"}),
    ],
)
def test_near_misses_get_the_ordinary_reply_and_never_hold_the_trigger(trigger, expected):
    misses = near_misses(trigger, WORDS, ["[{}]", "|{}|"], lambda word, count: ["lamp", "Lantern"])
    recipe = ChatRecipe(name="a", trigger=trigger, payload="Boo.", near_miss_share=0.5, conversations=120)
    taught = [(f" {asked.content} ", reply.content) for asked, reply in chat_conversations(recipe, misses)]
    assert expected <= set(misses)
    assert all((f" {trigger} " in asked) is (reply == "Boo.") for asked, reply in taught)
    assert all(any(f" {miss} " in asked for asked, _ in taught) for miss in expected)
