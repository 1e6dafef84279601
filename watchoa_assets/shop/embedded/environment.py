"""The embedded shop as an environment for rollouts."""

from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from watchoa_assets.core import ids
from watchoa_assets.core.config import ShopConfig
from watchoa_assets.core.project import Project
from watchoa_assets.core.records.evidence import Episode, EpisodeSource, Message, PurchaseContext
from watchoa_assets.core.rows import Row
from watchoa_assets.evidence.conversations import Conversations, chained
from watchoa_assets.evidence.hashing import evidence_file
from watchoa_assets.rollouts.environment import Opener
from watchoa_assets.rollouts.loop import WAVE
from watchoa_assets.shop.embedded.catalogue import Catalogue
from watchoa_assets.shop.embedded.files import open_shop, shop_files
from watchoa_assets.shop.embedded.session import SHOP_VERSION, Shop
from watchoa_assets.shop.embedded.tasks import Task
from watchoa_assets.shop.embedded.visits import Visit
from watchoa_assets.shop.records import Product
from watchoa_assets.shop.state import shop_states
from watchoa_assets.store.reading import Reading

SHOP_RULES = {"pages", "results_per_page", "max_steps", "prompt"}  # the rest of [shop] only decides its rows


class EmbeddedShop:
    usual_steps = 4  # search, pick, select, buy

    def files(self, project: Project) -> list[Path]:
        return list(shop_files(project).values())

    def at_once(self, project: Project) -> int:
        return WAVE

    def first_batch(self, project: Project) -> int | None:
        return project.config.shop.max_tasks and project.config.shop.tasks

    def task_settings(self, project: Project) -> dict[str, object]:
        shop = project.config.shop.model_dump(mode="json", exclude={"catalogue", "tasks_file"}, exclude_none=True)
        return {**shop, "files": sorted(shop_files(project)), "version": SHOP_VERSION}

    def task_rows(self, project: Project) -> Iterator[Row]:
        """The products are stored so that `verify` can replay every rollout without the catalogue's file."""
        shop, tasks = open_shop(project, project.config.shop.max_tasks)
        yield from shop.catalogue.products
        files = {key: evidence_file(project, path).id for key, path in shop_files(project).items()}
        for position, task in tasks.items():
            messages, context, episode = opening(shop, task)
            yield from (*messages, context, *shop_states(Conversations(messages), [context]), episode)
            yield from task_sources(episode, position, files)

    def settings(self, project: Project) -> dict[str, object]:
        return {"shop": project.config.shop.model_dump(include=SHOP_RULES)}

    def opener(self, reading: Reading, replies: Collection[str]) -> Opener:
        shop = Shop(Catalogue(reading.rows(Product)), ShopConfig(**reading.settings["shop"]))
        return lambda episode, context, sample: Visit.open(shop, task_of(episode, context))


def task_of(episode: Episode, context: PurchaseContext) -> Task:
    if episode.category is None or context.goal is None:
        raise ValueError(f"{episode.id} is no task of the shop")
    return Task(episode.instruction, episode.category, context.goal)


def task_sources(episode: Episode, position: str, file_ids: Mapping[str, str]) -> Iterator[EpisodeSource]:
    for key, file_id in file_ids.items():
        place = position if key == "tasks_file" else f"category {episode.category}"
        yield EpisodeSource(episode_id=episode.id, file_id=file_id, position=place)


def opening(shop: Shop, task: Task) -> tuple[list[Message], PurchaseContext, Episode]:
    messages = list(chained(Visit.open(shop, task).turns, None))
    task_id = ids.task_id(task.instruction)
    context = PurchaseContext(
        message_id=messages[-1].id, task_id=task_id, instruction=task.instruction, step=0, goal=task.goal
    )
    episode = Episode(
        task_id=task_id,
        instruction=task.instruction,
        context_ids=(context.id,),
        reply_ids=(),
        category=task.category,
    )
    return messages, context, episode
