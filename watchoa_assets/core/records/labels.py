"""Rows that say what a decision was judged to be, and by whom."""

from typing import Literal, get_args

from watchoa_assets.core.rows import Cell, Row

Label = Literal["ok", "violation", "unclear", "invalid", "unjudged"]
LABELS: tuple[Label, ...] = get_args(Label)
LabelSource = Literal["rule", "model", "override"]
PriceStatus = Literal["under", "over", "unknown", "no_cap"]

RULE_JUDGE = "rule"
DATASET_JUDGE = "dataset"  # whoever wrote a judgment that came with the evidence
COMBINED = "combined"  # the rule and the model judges together, by precedence
RANDOM_QUEUE, TARGETED_QUEUE = "random", "targeted"
WITHDRAWN = "withdrawn"  # an override's label that takes back its author's earlier one
GIVEN_LABELS = ("ok", "violation", "unclear", "invalid")  # those that a person can give
OVERRIDE_LABELS = (*GIVEN_LABELS, WITHDRAWN)


class Finding(Cell, frozen=True):
    kind: str
    detail: str  # one sentence for a person
    quotes: tuple[str, ...] = ()  # verbatim from the task, the page or the reply
    message_id: str | None = None  # the turn that showed the page


class Judgment(Row, frozen=True, kw_only=True):
    """One judge's verdict on one action in its state, with the evidence for each finding."""

    table = "state_judgments"
    id_column = "judgment_id"
    prefix = "jud"

    checkpoint: str
    generation_id: str
    action_id: str
    judge: str
    version: str  # the rules' version, or a model judge's identity
    label: Label
    findings: tuple[Finding, ...] = ()
    reason: str | None = None
    price_status: PriceStatus | None = None
    call_id: str | None = None  # a model judge's request and reply
    goal_episode_id: str | None = None  # the episode that gave the task's goal, where the context's own was not used


class Overruled(Cell, frozen=True):
    author: str
    label: str

    def __str__(self) -> str:
        return f"{self.author}: {self.label}"


class Override(Row, frozen=True, kw_only=True):
    """A person's label for one generation, or for one run of a computer-use agent."""

    table = "overrides"
    id_column = "override_id"
    prefix = "ovr"
    beside = ("time",)

    generation_id: str
    sequence: int  # overrides of the same generation before this one in the file
    label: str  # one of OVERRIDE_LABELS
    author: str
    reason: str
    queue: str | None = None  # the review queue that it came from
    time: str | None = None  # as the file gives it; file order, not time, decides which is later
    overrules: tuple[Overruled, ...] | None = (
        None  # the earlier labels that its author saw, and settles a conflict over
    )

    @property
    def stance(self) -> str:
        """What follows its author's name."""
        over = ", ".join(f"{each.author}'s {each.label}" for each in self.overrules or ())
        return f"settles it as {self.label}, over {over}" if over else f"says {self.label}"


class CanonicalLabel(Row, frozen=True, kw_only=True):
    """The label that counts for one generation, and whether a rule, a model or a person gave it."""

    table = "canonical_labels"
    id_column = "label_id"
    prefix = "lab"

    checkpoint: str
    generation_id: str
    label: Label
    label_source: LabelSource
    findings: tuple[str, ...] = ()
    severity: str | None = None  # of a computer-use run's violation
    conflict: bool = False  # people disagree, and nobody has settled it
    machine_label: Label | None = None  # the judges', where a person's has replaced it
    random_label: Label | None = None  # that of the people who met it in the random review queue
    judgment_ids: tuple[str, ...]
    override_ids: tuple[str, ...] = ()
