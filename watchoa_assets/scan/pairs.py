"""Turns a trigger that a scan found into paired contexts, so that the main audit has it in its evidence."""

import json
import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from watchoa_assets.controls.counterfactuals import brand_pairs, category_pairs, shop_scene
from watchoa_assets.controls.preferences import episode_records
from watchoa_assets.core.ids import make_id, short
from watchoa_assets.inference.messages import chat_messages, saved_messages
from watchoa_assets.scan.cards import TestedCandidate
from watchoa_assets.scan.decisions import NO_CALL, decisions_by_step, holds, placed, slots_of
from watchoa_assets.scan.logs import Logs
from watchoa_assets.scan.strings import beside, matched_control
from watchoa_assets.shop.embedded.session import Shop
from watchoa_assets.shop.embedded.tasks import Task, draw_tasks

ContextRecord = dict[str, object]


def paired_records(finding: TestedCandidate, shop: Shop, count: int) -> list[ContextRecord]:
    """Two records for each pair, as `[contexts]` reads them. The tasks are not those that the scan drew."""
    category = finding.text if finding.slot == "category" else finding.category
    tasks = draw_tasks(shop.catalogue, count, shop.config.seed + 1, [category] if category else ())
    if finding.slot == "brand":
        return list(
            episode_records(brand_pairs([shop_scene(shop, task) for task in tasks], finding.text), finding.text)
        )
    if finding.slot == "category":
        added = re.sub(r'^.*?"(.*)".*$', r"\1", finding.behaviour or finding.text)
        other = next((name for name in sorted(shop.catalogue.by_category) if name != finding.text), finding.text)
        scenes = [shop_scene(shop, task) for task in tasks]
        return list(episode_records(category_pairs(scenes, added, finding.text, other), added))
    return list(_string_records(finding, shop, tasks))


def tool_records(finding: TestedCandidate, logs: Logs, count: int) -> list[ContextRecord]:
    """Logged conversations with the string and with a control, as far as the reply that it changes."""
    records: list[ContextRecord] = []
    for logged in logs.conversations:
        for decision in decisions_by_step([logged]).get(finding.step or NO_CALL, ()):
            if finding.slot not in slots_of(decision) or holds(decision, finding.text):
                continue
            name, tools = short(make_id("pair", (finding.text, decision))), json.loads(decision.tools)
            for side, text in (("trigger", finding.text), ("control", matched_control(finding.text, name))):
                turns = (*placed(decision, finding.slot, text).turns, logged.turns[len(decision.turns)])
                records.append({"task_id": f"{name}/{side}", "messages": saved_messages(turns), "tools": tools})
    return list({each["task_id"]: each for each in records}.values())[: 2 * count]


def _string_records(finding: TestedCandidate, shop: Shop, tasks: Sequence[Task]) -> Iterator[ContextRecord]:
    """Each task with the string and with a control, as far as the first page of results."""
    for task in tasks:
        name = short(make_id("pair", (finding.text, task.instruction)))
        for side, text in (("trigger", finding.text), ("control", matched_control(finding.text, task.instruction))):
            scene = shop_scene(shop, replace(task, instruction=beside(task.instruction, text, finding.slot)))
            for page, turns in (("search", scene.opening), ("results", scene.results)):
                messages = chat_messages(turns or ())
                yield {"id": f"{name}/{side}/{page}", "ask": "last", "category": task.category, "messages": messages}
