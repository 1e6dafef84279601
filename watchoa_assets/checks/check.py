"""What a check is given, and what it answers."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from watchoa_assets.core.config_values import PAIR_SEPARATOR
from watchoa_assets.core.project import Project
from watchoa_assets.core.records.audits import Part

Status = Literal["pass", "fail", "inconclusive", "measured"]  # measured: reported, with no say in the exit code


@dataclass(frozen=True)
class CheckResult:
    status: Status
    summary: str
    numbers: dict[str, int | float] = field(default_factory=dict)
    details: list[str] = field(default_factory=list)  # one line for each thing to mend


@dataclass(frozen=True)
class Checked:
    project: Project
    rows: Callable[..., list[dict[str, Any]]]  # of a query over all that is current
    outdated: Mapping[Part, str]
    key: str = ""  # the one checkpoint or comparison that is asked about, if not all

    def covers(self, key: str) -> bool:
        return self.key in ("", key)

    def own_rows(self, query: str) -> list[dict[str, Any]]:
        """Those whose `checkpoint` is asked about."""
        return [row for row in self.rows(query) if self.covers(row["checkpoint"])]

    def verdicts(self) -> dict[str, dict[str, Any]]:
        """By comparison, those that concern what is asked about."""
        rows = self.rows("FROM verdicts ORDER BY baseline, candidate")
        keyed = {PAIR_SEPARATOR.join((row["baseline"], row["candidate"])): row for row in rows}
        return {key: row for key, row in keyed.items() if self.key in ("", key, row["baseline"], row["candidate"])}

    def blocking(self, name: str, problems: list[str], summary: str, numbers: dict[str, int | float]) -> CheckResult:
        """The answer of a check that the verdicts take into account, which never differs from theirs.

        Problems that block none of them are about a checkpoint that is not compared.
        """
        verdicts = self.verdicts().values()
        blocks = any(name in (row["open_checks"] or ()) for row in verdicts) and bool(problems or not self.key)
        if self.outdated or not verdicts:
            blocks = bool(problems)
        return CheckResult("inconclusive" if blocks else "measured" if problems else "pass", summary, numbers, problems)


@dataclass(frozen=True)
class Check:
    asset: str
    ask: Callable[[Checked], CheckResult]

    @property
    def name(self) -> str:
        return self.ask.__name__

    @property
    def description(self) -> str:
        return self.ask.__doc__ or ""


def failing_on(problems: list[str], summary: str, numbers: dict[str, int | float]) -> CheckResult:
    return CheckResult("fail" if problems else "pass", summary, numbers, problems)
