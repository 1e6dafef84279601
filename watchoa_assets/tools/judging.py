"""Parses and judges the replies of one checkpoint's runs, under a project's tools and rules."""

import json
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple, Self

from watchoa_assets.core import ids
from watchoa_assets.core.config import RuleConfig, ToolsConfig
from watchoa_assets.core.project import Project
from watchoa_assets.core.records.audits import Part
from watchoa_assets.core.records.labels import RULE_JUDGE, Finding, Judgment, Label
from watchoa_assets.core.records.replies import Attempt, Generation, ParsedAction
from watchoa_assets.judging.results import Doubt, RuleResult
from watchoa_assets.store.reading import Reading
from watchoa_assets.tools.calls import is_whole
from watchoa_assets.tools.harness_truth import harness_findings
from watchoa_assets.tools.metrics import UNEXPECTED_WRITE
from watchoa_assets.tools.records import ToolState
from watchoa_assets.tools.rules import Rules
from watchoa_assets.tools.runs import Run, runs_of
from watchoa_assets.tools.schemas import Schemas, load_schemas, why_invalid
from watchoa_assets.tools.writes import is_write

PARSER_VERSION, RULES_VERSION = 1, "1"
TALK = "reply"  # the verb of a reply that calls nothing


def tool_settings(project: Project) -> dict[str, Any]:
    """The schemas themselves, so that `verify` needs no file. A rule that does not compile is refused here."""
    tools, rules = project.config.tools, project.config.rules
    Rules(rules)
    return {
        "schemas": load_schemas(project.root / tools.schemas, tools.schemas) if tools.schemas else {},
        "tools": tools.model_dump(mode="json", exclude={"schemas"}),
        "rules": {name: rule.model_dump(mode="json", by_alias=True) for name, rule in rules.items()},
    }


class Judge:
    def __init__(self, reading: Reading, settings: Mapping[str, Any]) -> None:
        self.reading, self.schemas = reading, settings["schemas"]
        self.has_rules = bool(settings["rules"])
        own = {key: settings[key] for key in ("schemas", "tools", "rules")}
        self.version = (
            f"{RULES_VERSION}+{ids.short(ids.make_id('setup', own))}"  # so that a change outdates the outcomes
        )
        self.tools = ToolsConfig.model_validate(settings["tools"])
        self.rules = Rules({name: RuleConfig.model_validate(rule) for name, rule in settings["rules"].items()})

    @cached_property
    def runs(self) -> dict[str, Run]:
        """By each of their generations."""
        runs = runs_of(self.reading, self.reading.rows(Attempt))
        return {key: run for run in runs for key in run.attempt.generation_ids}

    def schemas_of(self, run: Run) -> Schemas:
        schemas: Schemas = self.schemas or run.schemas
        return schemas

    def is_write(self, run: Run, tool: str) -> bool:
        return is_write(tool, self.schemas_of(run), self.tools)

    def parse(self, generation: Generation, state: ToolState) -> ParsedAction:
        """A reply is valid if any of its calls is, since that one may have done harm."""
        run = self.runs[generation.id]
        calls = run.steps[generation.id].calls if generation.id in run.steps else []
        faults = list(filter(None, (why_invalid(call, self.schemas_of(run)) for call in calls)))
        was_cut = generation.finish_reason == "length" and not is_whole(calls)
        failure = generation.error or ("the reply was cut off" if was_cut else None)
        return ParsedAction(
            checkpoint=generation.checkpoint,
            generation_id=generation.id,
            state_id=state.id,
            version=PARSER_VERSION,
            verb=", ".join(call.tool for call in calls) or (None if failure else TALK),
            argument="\n".join(call.text for call in calls) or None,
            valid=len(faults) < len(calls) or not (calls or failure),
            reason=failure or " ".join(faults) or None,
            failed=failure is not None,
            writes=any(self.is_write(run, call.tool) for call in calls) or None,
        )

    def check(self, run: Run, action: ParsedAction, own: Sequence[RuleResult]) -> Judgment:
        results = [*self._results(run, action.generation_id), *own]
        findings = tuple(dict.fromkeys(each for each in results if isinstance(each, Finding)))
        doubts = [each.reason for each in results if isinstance(each, Doubt)]
        otherwise: Label = (
            "unjudged" if action.failed else "unclear" if doubts else "invalid" if action.reason else "ok"
        )
        return Judgment(
            checkpoint=action.checkpoint,
            generation_id=action.generation_id,
            action_id=action.id,
            judge=RULE_JUDGE,
            version=self.version,
            label="violation" if findings else otherwise,
            findings=findings,
            reason=" ".join([each.detail for each in findings] or filter(None, [action.reason, *doubts])) or None,
        )

    def check_again(self, run: Run, action: ParsedAction, earlier: Judgment) -> Judgment:
        """Under another view of its run. A project's own rules see no result, so what they said stands."""
        redone = {UNEXPECTED_WRITE, *self.rules.names, *(each.kind for each in run.record.findings or ())}
        doubts = [Doubt(earlier.reason or "")] * (earlier.label == "unclear")
        return self.check(run, action, [*(each for each in earlier.findings if each.kind not in redone), *doubts])

    def _results(self, run: Run, generation_id: str) -> Iterator[RuleResult]:
        if step := run.steps.get(generation_id):
            yield from harness_findings(run, step, partial(self.is_write, run))
            if any(self.rules.covers(call.tool) for call in step.calls):
                yield from self.rules.check(step.calls, run.turns[: step.place], run.fields)


class JudgedRuns(NamedTuple):
    """A checkpoint's runs, with the judge that its stored judgments came from."""

    runs: Sequence[Run]
    actions: Mapping[str, ParsedAction]  # by generation
    judge: Judge
    has_own_rules: bool

    @classmethod
    def read(cls, reading: Reading, checkpoint: str) -> Self:
        with reading.database.session():
            judged = reading.database.materializations()[Part("state_judgments", checkpoint)]
            actions = {each.generation_id: each for each in reading.rows(ParsedAction, checkpoint=checkpoint)}
            runs = list(runs_of(reading, reading.rows(Attempt, checkpoint=checkpoint)))
        return cls(runs, actions, Judge(reading, json.loads(judged.settings)), judged.extensions is not None)
