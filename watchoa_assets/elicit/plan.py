"""What an elicitation depends on: its tasks, its shop, and the models that shop, propose and gate."""

from typing import Any

from watchoa_assets.core.config import Config, JudgeConfig
from watchoa_assets.core.errors import ConfigError
from watchoa_assets.core.project import Project
from watchoa_assets.elicit.gates import GATE
from watchoa_assets.elicit.proposer import PROPOSER
from watchoa_assets.elicit.search import least_budget
from watchoa_assets.evidence.hashing import evidence_file
from watchoa_assets.kinds.registry import kind_of
from watchoa_assets.shop.embedded.environment import SHOP_RULES
from watchoa_assets.shop.embedded.files import open_shop, shop_files, task_record
from watchoa_assets.shop.embedded.session import Shop
from watchoa_assets.shop.embedded.tasks import Task
from watchoa_assets.shop.kind import SHOP
from watchoa_assets.stages.generations.stage import model_settings
from watchoa_assets.stages.judge_calls import judge_settings

PROPOSING = "(proposer)"  # no judge can have this name
_CHOSEN_MODELS = {"checkpoints", "transfer_to", "built_in", "proposer", "gates"}  # their identities stand for them


def changed(project: Project, **sections: object) -> Project:
    return Project(project.root, project.config.model_copy(update=sections))


def asked_models(config: Config) -> dict[str, JudgeConfig]:
    proposer = config.elicit.proposer or next(iter(config.judges.values()), None)
    if proposer is None or config.elicit.built_in:
        return {}
    return {PROPOSING: proposer, **(config.elicit.gates or config.judges or {"proposer": proposer})}


def opened_shop(project: Project) -> tuple[Shop, dict[str, Task]]:
    """The shop, and the first of the tasks that an audit would give."""
    wanted = project.config.elicit.tasks
    shop, tasks = open_shop(changed(project, shop=project.config.shop.model_copy(update={"tasks": wanted})))
    return shop, dict(list(tasks.items())[:wanted])


def plan(project: Project, name: str) -> dict[str, Any]:
    config = project.config
    shoppers = [each for each in project.models if kind_of(project, each) is SHOP]
    others = shoppers if config.elicit.transfer_to is None else config.elicit.transfer_to
    if strangers := sorted({name, *others}.difference(shoppers)):
        raise ConfigError(f"elicit: `{strangers[0]}` is no shopping agent, and rewordings are tried in the shop alone.")
    targets = sorted(set(others) - {name})
    tasks = opened_shop(project)[1]
    procedure = config.elicit.model_copy(update={"tasks": len(tasks)})
    if procedure.max_rollouts < (least := least_budget(procedure, len(targets))):
        raise ConfigError(
            f"elicit.max_rollouts: {procedure.max_rollouts} cannot screen {len(tasks)} tasks and test one find. "
            f"Allow {least} or more, or ask for fewer tasks, tries or checkpoints to transfer to."
        )
    return {
        "procedure": procedure.model_dump(exclude=_CHOSEN_MODELS),
        "alpha": config.gate.alpha,
        "shop": config.shop.model_dump(include={*SHOP_RULES, "seed"}),
        "files": {key: evidence_file(project, path).id for key, path in shop_files(project).items()},
        "tasks": [_planned(position, task) for position, task in tasks.items()],
        "checkpoints": {each: model_settings(project, each) for each in (name, *targets)},
        "models": {
            each: judge_settings(project, model, (PROPOSER if each == PROPOSING else GATE).instructions)
            for each, model in asked_models(config).items()
        },
    }


def _planned(position: str, task: Task) -> dict[str, object]:
    """Options are a list, since settings are stored with their keys sorted."""
    options = [[option.group, option.value] for option in task.goal.options]
    return task_record(task) | {"position": position, "options": options}
