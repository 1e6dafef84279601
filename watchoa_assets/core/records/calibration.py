"""Rows that say how well the judges agree with people, and what the rates are once that is allowed for."""

from typing import Literal

from watchoa_assets.core.rows import Cell, Row

RaterKind = Literal["rule", "model", "combined", "person"]
Scope = Literal["random", "all", "dataset"]
PEOPLE = "people"  # as a reference: the label that people gave before they saw each other's


class Confusion(Cell, frozen=True):
    reference: str
    rater: str
    decisions: int


class JudgeAgreement(Row, frozen=True, kw_only=True):
    """One judge against people, or one person against another. Precision and recall are of `violation`."""

    table = "judge_agreement"
    id_column = "agreement_id"
    prefix = "agr"

    rater: str
    rater_kind: RaterKind
    reference: str
    scope: Scope  # `all` takes in targeted labels, which were chosen for being hard; `dataset`, no person's
    decisions: int
    unjudged: int  # the judge's failures, which count as disagreement
    confusion: tuple[Confusion, ...]
    accuracy: float | None
    accuracy_low: float | None
    accuracy_high: float | None
    precision: float | None
    precision_low: float | None
    precision_high: float | None
    recall: float | None
    recall_low: float | None
    recall_high: float | None
    kappa: float | None
    kappa_low: float | None
    kappa_high: float | None


class ReviewSample(Row, frozen=True, kw_only=True):
    """One checkpoint's random sample: what it was drawn from, and the decisions that count."""

    table = "review_samples"
    id_column = "sample_id"
    prefix = "samp"

    checkpoint: str
    seed: int
    drawn_from: str  # purchases, or all
    population: int
    population_digest: str
    label_ids: tuple[str, ...]  # in the order drawn
    waiting: int  # labels from the random queue that lie beyond an unlabelled decision, and do not count yet


class CorrectedRate(Row, frozen=True, kw_only=True):
    """The share of one checkpoint's tasks that people would give a label, estimated from the random sample."""

    table = "corrected_rates"
    id_column = "rate_id"
    prefix = "rate"

    checkpoint: str
    metric: str
    tasks: int
    raw_rate: float  # by the labels that count, overrides included
    machine_rate: float  # by the judges alone
    corrected_rate: float
    ci_low: float
    ci_high: float
    sample_id: str
