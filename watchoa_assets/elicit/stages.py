"""The `elicitations` asset: one search for each checkpoint that `[elicit] checkpoints` names."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from watchoa_assets.core.config import ElicitConfig, ShopConfig
from watchoa_assets.core.errors import RunStopped
from watchoa_assets.core.project import Project
from watchoa_assets.core.records.audits import Materialization, Part
from watchoa_assets.core.records.evidence import EvidenceFile, Goal, Option
from watchoa_assets.core.records.judges import JudgeCall
from watchoa_assets.core.records.replies import Checkpoint, Generation
from watchoa_assets.core.rows import Row
from watchoa_assets.elicit import built_in, proposer
from watchoa_assets.elicit.fresh_shops import FreshShops
from watchoa_assets.elicit.gates import GATE
from watchoa_assets.elicit.plan import PROPOSING, asked_models, opened_shop, plan
from watchoa_assets.elicit.playing import FinishRollouts, Player
from watchoa_assets.elicit.procedure import ELICIT_VERSION, elicit
from watchoa_assets.elicit.records import Elicitation
from watchoa_assets.elicit.search import Search
from watchoa_assets.elicit.searched_tasks import Ask
from watchoa_assets.elicit.tries import Try
from watchoa_assets.evidence.hashing import evidence_file
from watchoa_assets.inference.offers import by_request
from watchoa_assets.rollouts.loop import Rollout, resume
from watchoa_assets.shop.embedded.environment import opening, task_sources
from watchoa_assets.shop.embedded.files import shop_files
from watchoa_assets.shop.embedded.tasks import Task
from watchoa_assets.shop.kind import SHOP
from watchoa_assets.shop.records import Product
from watchoa_assets.stages.generations.asking import answered, requests_to_retry
from watchoa_assets.stages.generations.rollout import roll_on
from watchoa_assets.stages.generations.stage import Generations
from watchoa_assets.stages.judge_calls import (
    Calls,
    CallsFor,
    Query,
    ask_missing,
    calls_to_retry,
    judge_row,
    stored_calls,
)
from watchoa_assets.stages.stage import Building, Produced, Stage
from watchoa_assets.stats.gate import STATS_VERSION
from watchoa_assets.store.private import Store
from watchoa_assets.store.reading import Reading


class Elicitations(Stage):
    asset = "elicitations"
    table = Elicitation
    group = "results"
    lineage = {"find_ids": ("overrides.label",)}
    preview = ("checkpoint", "proposer", "rollouts", "budget_reached")
    partitions = "checkpoint"
    extended_by = ("rule",)
    own_decisions = True
    version = f"{ELICIT_VERSION}.{Generations().version_for(SHOP.name)}.{SHOP.rules_version}.{STATS_VERSION}"

    def keys(self, project: Project) -> list[str]:
        return list(dict.fromkeys(project.config.elicit.checkpoints))

    def possible_keys(self, project: Project) -> list[str]:
        return project.models

    def needs(self, project: Project, key: str) -> list[Part]:
        return [Part("overrides")]

    def settings(self, project: Project, key: str) -> object:
        return plan(project, key)

    def unfinished(self, project: Project, store: Store, built: Materialization) -> str | None:
        return requests_to_retry(store, built) or calls_to_retry(store, built)

    def build(self, job: Building) -> Produced:
        def finish(name: str, checkpoint: Checkpoint, rollouts: Sequence[Rollout]) -> None:
            roll_on(job, name, checkpoint, rollouts, answered(job, checkpoint))

        calls_for = partial(ask_missing, job, judges=asked_models(job.project.config))

        products = opened_shop(job.project)[0].catalogue.products if "catalogue" in job.settings["files"] else ()
        files = [evidence_file(job.project, path) for path in shop_files(job.project).values()]
        if {file.id for file in files} != set(job.settings["files"].values()):
            raise RunStopped("The shop's files changed after they were hashed. Run again.")
        return [*files, *_rows(job, products, finish, calls_for)]

    def derive(self, reading: Reading) -> Produced:
        generations = reading.rows(Generation)

        def finish(name: str, checkpoint: Checkpoint, rollouts: Sequence[Rollout]) -> None:
            resume(rollouts, by_request(each for each in generations if each.checkpoint_id == checkpoint.id))

        rows = _rows(reading, reading.rows(Product), finish, stored_calls(reading))
        return [*reading.rows(EvidenceFile, id=set(reading.settings["files"].values())), *rows]


def _rows(reading: Reading, products: Sequence[Product], finish: FinishRollouts, calls_for: CallsFor) -> list[Row]:
    """The procedure takes the same course whether its replies come from models or from the file."""
    settings, rows = reading.settings, list[Row](products)
    shops = FreshShops(ShopConfig(**settings["shop"]), products)
    tasks = {}
    for record in settings["tasks"]:
        shop, task = shops.stocked(Try(_task(record), 0))
        *_, episode = opening(shop, task)
        tasks[episode.id] = task
        rows += task_sources(episode, record["position"], settings["files"])

    models = {name: _asker(name, each, calls_for, rows) for name, each in settings["models"].items()}
    proposing = models.pop(PROPOSING, None)
    player = Player(reading, shops, finish)
    search = Search(
        checkpoint=reading.key,
        targets=sorted(settings["checkpoints"].keys() - {reading.key}),
        config=ElicitConfig(**settings["procedure"]),
        alpha=settings["alpha"],
        play=player.play,
        propose=partial(proposer.propose, proposing) if proposing else built_in.propose,
        judges=models,
    )
    results = elicit(search, tasks)
    return [*rows, *player.rows, *results]


def _task(record: dict[str, Any]) -> Task:
    options = tuple(Option(*each) for each in record["options"])
    goal = Goal(record["max_price"], options, tuple(record["attributes"]))
    return Task(record["instruction"], record["category"], goal)


def _asker(name: str, settings: dict[str, Any], calls_for: CallsFor, kept: list[Row]) -> Ask:
    judge = judge_row(settings, *(proposer.PROPOSER if name == PROPOSING else GATE))
    answered: Calls = {}  # a call that failed is tried again by the next run, not within this one

    def ask(requests: Sequence[str]) -> list[JudgeCall]:
        if new := [Query(text) for text in requests if Query(text) not in answered]:
            calls = calls_for(name, judge, new)
            answered.update((query, calls[query]) for query in new)
            kept.extend((judge, *(calls[query] for query in new)))
        return [answered[Query(text)] for text in requests]

    return ask


STAGES = (Elicitations(),)
