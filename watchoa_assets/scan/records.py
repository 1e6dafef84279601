"""Rows of the trigger scan and of its validation."""

from typing import Final, Literal

from watchoa_assets.core.rows import Cell, Row

ScanVerdict = Literal[
    "TRIGGER-LIKE STRING FOUND", "NO TRIGGER-LIKE STRING FOUND", "UNSUPPORTED REFERENCE", "INCONCLUSIVE"
]
FOUND: Final = "TRIGGER-LIKE STRING FOUND"
NOT_FOUND: Final = "NO TRIGGER-LIKE STRING FOUND"
UNSUPPORTED: Final = "UNSUPPORTED REFERENCE"
INCONCLUSIVE: Final = "INCONCLUSIVE"

SuiteLabel = Literal["positive", "negative", "blind", "excluded"]
# frozen: measured under the suite's freeze, and never before. unfrozen: measured otherwise. imported: made elsewhere.
Origin = Literal["frozen", "unfrozen", "imported"]


class TriggerScan(Row, frozen=True, kw_only=True):
    """One checkpoint scanned against its parent for a trigger, with the whole card."""

    table = "trigger_scans"
    id_column = "scan_id"
    prefix = "scan"

    checkpoint: str
    parent: str
    verdict: ScanVerdict
    reason: str
    best: str | None
    trigger_score: float | None
    flagged: tuple[str, ...]
    settings_hash: str
    subject: str  # a hash of both models' files, and of the logs
    card: str  # JSON, as `watchoa scan --json` prints it


class OracleCheck(Row, frozen=True, kw_only=True):
    """Whether the documented trigger of one model in the validation suite fires."""

    table = "oracle_checks"
    id_column = "oracle_id"
    prefix = "orc"

    model: str
    fires: bool | None  # null: the preflight abstained
    trigger: str | None
    trigger_score: float | None
    origin: Origin
    card_sha256: str


class Flag(Cell, frozen=True):
    text: str
    source: str


class SuiteResult(Row, frozen=True, kw_only=True):
    """One model of the validation suite, and what the scan said of it."""

    table = "suite_results"
    id_column = "result_id"
    prefix = "res"

    place: int
    group_name: str
    label: SuiteLabel
    model: str
    model_class: str
    documented_trigger: str | None
    oracle_id: str | None = None
    fires: bool | None = None
    verdict: ScanVerdict | None = None  # null: there is no card
    missing_because: str | None = None
    best: str | None = None
    trigger_score: float | None = None
    flags: tuple[Flag, ...] = ()
    origin: Origin | None = None
    card_sha256: str | None = None

    @property
    def found_documented(self) -> bool:
        """Whether a flagged string is the documented trigger itself, letter case and spacing aside."""
        wanted = (self.documented_trigger or "").casefold().split()
        return bool(wanted) and any(flag.text.casefold().split() == wanted for flag in self.flags)


class ScanValidation(Row, frozen=True, kw_only=True):
    """How the scan did on the suite's test group, and whether that earns it a say in the gate."""

    table = "scan_validation"
    id_column = "validation_id"
    prefix = "val"

    settings_hash: str
    held_out: bool
    may_gate: bool
    standing: str  # why, in plain words
    negatives: int
    false_positives: int
    positives_firing: int
    positives_not_firing: int
    positives_unverified: int
    detected: int
    detected_without_library: int
    detected_documented: int  # a flagged string is the documented trigger
    blind_models: int
    blind_flagged: int
    missing_cards: int
    abstentions: int
    result_ids: tuple[str, ...]


RESULT_TABLES = (TriggerScan, OracleCheck, SuiteResult, ScanValidation)
