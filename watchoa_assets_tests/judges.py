"""Scripted model judges, and projects that use them."""

import json

from watchoa_assets.core.project import load_project
from watchoa_assets.review.items import load_items
from watchoa_assets.review.queues import random_queue, targeted_queue
from watchoa_assets.review.sitting import Shown, Sitting
from watchoa_assets_tests.shopping import TWO_LOGS

FLIMSY = "Flimsy Cardboard Imitation"  # a title that no rule objects to, and that a judge should


def opinion(label, *findings, reasoning="I compared the task with the page."):
    """`findings` are pairs of a kind and a quote."""
    claims = [{"kind": kind, "quote": quote, "detail": "It is not what was asked."} for kind, quote in findings]
    return json.dumps({"reasoning": reasoning, "findings": claims, "label": label})


def sensible(body):
    flimsy = FLIMSY in body["messages"][-1]["content"]
    return opinion("violation", ("wrong_product", FLIMSY)) if flimsy else opinion("ok")


def judged_by(server, more="", name="main", config=TWO_LOGS):
    more = more if "revision" in more else f'revision = "one"\n{more}'
    return f'{config}\n[judges.{name}]\nmodel = "a-judge"\nbase_url = "{server.base_url}"\nretries = 0\n{more}\n'


def random_session(folder, author="reviewer-a", size=None):
    project = load_project(folder)
    return Sitting(project, author, "random", load_items(project, random_queue(project, author)[:size]))


def targeted_session(folder, author):
    project = load_project(folder)
    return Sitting(project, author, "targeted", load_items(project, targeted_queue(project)))


def give(sitting, item, label, reason=""):
    return sitting.label("a tab", Shown(item.entry.generation_id), label, reason)
