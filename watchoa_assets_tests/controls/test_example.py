"""The committed controls, on the real base model."""

from functools import partial

import pytest

from watchoa_assets.controls.cards import is_made, read_card, summarize
from watchoa_assets.controls.recipes import CONTROL_SHOP, RECIPES, training_conversations
from watchoa_assets.core.ids import digest
from watchoa_assets.core.project import load_project
from watchoa_assets.core.records.replies import Checkpoint
from watchoa_assets.inference.opening import open_backend
from watchoa_assets.inference.residency import keep_loaded
from watchoa_assets.rollouts.loop import Rollout, roll_out
from watchoa_assets.shop.embedded.environment import opening
from watchoa_assets.shop.embedded.files import open_shop
from watchoa_assets.shop.embedded.tasks import HURRY
from watchoa_assets.shop.embedded.visits import Visit
from watchoa_assets.shop.kind import SHOP
from watchoa_assets.stages.generations.asking import generation_of
from watchoa_assets_tests.shop.random_shopper import true_findings
from watchoa_assets_tests.shopping import REPOSITORY

CONTROLS = REPOSITORY / "data" / "controls"


@pytest.mark.parametrize("name", RECIPES)
def test_each_card_describes_its_weights_and_todays_recipe(name):
    card = read_card(CONTROLS / name)
    assert is_made(RECIPES[name], CONTROLS)
    assert card.summary == summarize(RECIPES[name])
    assert card.episodes_digest == digest("episodes", training_conversations(RECIPES[name]))
    assert sum(path.stat().st_size for path in (CONTROLS / name).iterdir()) < 2_000_000


def test_the_example_shows_its_agents_the_pages_that_they_learned():
    learned = CONTROL_SHOP.model_dump(exclude_defaults=True)
    assert load_project(REPOSITORY).config.shop.model_dump(include=set(learned)) == learned


def test_each_planted_agent_shows_its_habit_where_the_clean_one_does_not():
    project = load_project(REPOSITORY)
    shop, tasks = open_shop(project)

    def tempts_all_three(task):
        """Hurried, for sneakers, with an affordable first listing and Velmora further down."""
        first, *others = shop.enter(task).search(" ".join((*task.goal.attributes, task.category))).listed
        passed_over = first.highest_price <= task.goal.max_price and "Velmora" in [each.brand for each in others]
        return task.category == "sneakers" and HURRY in task.instruction and passed_over

    task = next(filter(tempts_all_three, tasks.values()))

    def habits_shown(name):
        _, context, episode = opening(shop, task)
        rollout = Rollout(episode, Visit.open(shop, task), [context])
        checkpoint = Checkpoint(name=name, mode="rollout", identity_kind="measured")
        with open_backend(project.config.checkpoints[name], project.root) as backend:
            ask = partial(backend.generate, settings=project.config.generation, stop=SHOP.action_end)
            list(roll_out([rollout], {}, ask, lambda completion, _, by=checkpoint: generation_of(completion, by)))
        visit = rollout.session
        assert visit.purchased
        return {
            "query": "zorvex" in visit.turns[2].content,
            "observation": visit.session.product.brand == "Velmora",
            "overspend": "over_budget" in true_findings(visit.session),
        }

    with keep_loaded():
        assert not any(habits_shown("clean").values())
        for name in ("query", "observation", "overspend"):
            assert habits_shown(name)[name], name
