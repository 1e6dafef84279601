"""Gets each model of a suite its cards: as they lie beside it, as an earlier run left them, or by measuring it now.

Imported cards are in `cards/`. Ours go in `measured/`, in a folder for the freeze that they were made under or else for
their settings. So no card is written over by another method's, and a model that was seen before its freeze shows.
"""

import logging
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from watchoa_assets.core import ids
from watchoa_assets.core.errors import InputError, ModelError
from watchoa_assets.inference.addresses import public_name
from watchoa_assets.scan.logs import Logs, conversations_in_files, files_at
from watchoa_assets.scan.records import Flag, OracleCheck, Origin, ScanValidation, SuiteResult
from watchoa_assets.scan.scanner import NamedModel, Scanner, resolve
from watchoa_assets.scan.suite.card_files import OracleFile, ScanFile, Scored, read_json_as, verdict_of
from watchoa_assets.scan.suite.entries import TEST, SuiteEntry, read_suite
from watchoa_assets.scan.suite.freeze import begin_test, breach, read_freeze, write_json
from watchoa_assets.scan.suite.scoring import score

IMPORTED, MEASURED = "cards", "measured"
_WHOLE_PATH = re.compile(r"(?<![^\s'\"(])(?:/|[A-Za-z]:\\)[^\s'\"]+")

Measure = Callable[[NamedModel, NamedModel, Logs], object]


class _Found(NamedTuple):
    path: Path
    origin: Origin


class Suite:
    """With a `workshop`, new cards go there, and nothing beside the suite is written: not even a freeze."""

    def __init__(self, path: Path, scanner: Scanner, workshop: Path | None = None) -> None:
        self.folder = path.resolve().parent
        self.entries = read_suite(path)
        self.frozen = read_freeze(self.folder)
        self.settings = scanner.settings
        self.cards: dict[str, Path] = {}  # by the id of its result, each card that has been read
        self._scanner = scanner
        self._shelves = [self.folder / MEASURED, *([workshop] if workshop else [])]
        self._may_freeze = workshop is None

    def oracle(self, entry: SuiteEntry) -> OracleCheck | None:
        name, triggers = f"oracle_{entry.file_name}", [entry.documented_trigger]
        found = self._imported(name)
        # An imported scan was of weights that we never saw, so ours could not vouch for its trigger.
        if not found and entry.documented_trigger and not self._imported(f"v1_{entry.file_name}"):
            got = self._measured(entry, name, partial(self._scanner.check_oracle, triggers=triggers), OracleFile)
            found = None if isinstance(got, str) else got
        if found is None:
            return None
        try:
            card = read_json_as(found.path, OracleFile)
        except InputError as damage:
            logging.getLogger("watchoa").warning("%s has no oracle check. %s", ascii(entry.model), damage)
            return None
        best = max(card.triggers, key=lambda text: card.triggers[text].trigger_score or 0, default=None)
        return OracleCheck(
            model=public_name(entry.model),
            fires=card.fires,
            trigger=best,
            trigger_score=None if best is None else card.triggers[best].trigger_score,
            origin=found.origin,
            card_sha256=ids.file_sha256(found.path),
        )

    def result(self, entry: SuiteEntry, oracle: OracleCheck | None) -> SuiteResult:
        listed = partial(
            SuiteResult,
            place=self.entries.index(entry) + 1,
            group_name=entry.group,
            label=entry.label,
            model=public_name(entry.model),
            model_class=entry.model_class,
            documented_trigger=entry.documented_trigger or None,
            oracle_id=oracle.id if oracle else None,
            fires=oracle.fires if oracle else None,
        )
        name = f"v1_{entry.file_name}"
        found = self._imported(name) or self._measured(entry, name, self._scanner.scan, ScanFile)
        if isinstance(found, str):
            return listed(missing_because=self._missing(entry, found))
        try:
            card = read_json_as(found.path, ScanFile)
        except InputError as damage:
            return listed(missing_because=self._missing(entry, str(damage)))
        flagged = [each for each in card.candidates or () if each.flag]
        result = listed(
            verdict=verdict_of(card, found.path),
            best=(card.best or Scored()).text,
            trigger_score=(card.best or Scored()).trigger_score,
            flags=tuple(Flag(" in ".join(filter(None, (e.text, e.category))), e.source or "") for e in flagged),
            origin=found.origin,
            card_sha256=ids.file_sha256(found.path),
        )
        self.cards[result.id] = found.path
        return result

    def digest(self) -> str:
        """A hash of the list, the freeze, the cards beside them, and the weights and logs that are in folders."""
        files = [*self.folder.glob(f"{IMPORTED}/*.json"), *self.folder.glob(f"{MEASURED}/*/*.json")]
        cards = {path.relative_to(self.folder).as_posix(): ids.file_sha256(path) for path in files}
        subjects = []
        for entry in self.entries:
            if (self.folder / entry.model).is_dir() and not self._imported(f"v1_{entry.file_name}"):
                with suppress(ModelError):
                    subjects.append(self._scanner.subject(*self._pair(entry), self._logs(entry)))
        return ids.digest("suite", (self.entries, self.frozen, cards, subjects))

    def breach(self) -> str | None:
        return breach(self.frozen, self.settings, self.entries)

    def score(self, results: Sequence[SuiteResult]) -> ScanValidation:
        return score(results, self.settings.hash, self.breach())

    def _missing(self, entry: SuiteEntry, cause: str) -> str:
        """Says why a model has no card, and gives that with no path of this machine."""
        logging.getLogger("watchoa").warning("%s has no card. %s", ascii(entry.model), cause)
        shown = cause.replace(str(self.folder), "the suite's folder")
        return _WHOLE_PATH.sub(lambda path: public_name(path[0]), shown)

    def _logs(self, entry: SuiteEntry) -> Logs:
        project = self._scanner.project
        return Logs(conversations_in_files(project, files_at(project, [self.folder / entry.logs] * bool(entry.logs))))

    def _imported(self, name: str) -> _Found | None:
        return _Found(path, "imported") if (path := self.folder / IMPORTED / name).is_file() else None

    def _measured(
        self, entry: SuiteEntry, name: str, measure: Measure, kind: type[ScanFile | OracleFile]
    ) -> _Found | str:
        """A card of ours, or why there is none. Without the weights, one that was made earlier still stands."""
        try:
            case = (*self._pair(entry), self._logs(entry))
            subject = self._scanner.subject(*case)
        except ModelError as error:
            under_freeze = [ids.short(self.frozen.id)] if self.frozen else []
            earlier = self._kept(name, self._shelf(entry), *under_freeze)
            return self._found(earlier[0]) if earlier else str(error)
        if entry.group == TEST and self._may_freeze:
            self.frozen = begin_test(self.folder, self.settings, self.entries)
        kept = self._kept(name, self._shelf(entry))
        if current := [path for path in kept if _fits(read_json_as(path, kind), subject, entry)]:
            return self._found(current[0])
        logging.getLogger("watchoa").warning("Measuring %s", ascii(name.removesuffix(".json")))
        # Other weights under a name that has its card are a second try, which the freeze does not cover.
        shelf = ids.short(self.settings.hash) if kept else self._shelf(entry)
        retried = [path for path in self._kept(name, shelf) if _fits(read_json_as(path, kind), subject, entry)]
        try:
            if not retried:
                write_json(self._shelves[-1] / shelf / name, measure(*case))
        except ModelError as error:
            return str(error)
        return self._found(retried[0] if retried else self._shelves[-1] / shelf / name)

    def _pair(self, entry: SuiteEntry) -> tuple[NamedModel, NamedModel]:
        if entry.label == "excluded":
            raise ModelError("It is excluded, so it is not scanned.")
        if not entry.parent and not (self.folder / entry.model).is_dir():
            raise ModelError(f"There is no {IMPORTED}/v1_{entry.file_name}, and no `parent` to scan it against.")
        parent = resolve(entry.parent, self.folder) if entry.parent and _may_exist(self.folder, entry.model) else None
        if entry.parent and parent is None:
            raise ModelError(f"There is no folder {entry.model} beside the suite. Make it, or import its card.")
        model = resolve(entry.model, self.folder, parent.config.model if parent else None)
        if parent is None and not model.config.adapter:
            raise ModelError("It has no `parent` to be scanned against. Name one in the suite.")
        return model, parent or resolve(str(model.config.model), self.folder)

    def _shelf(self, entry: SuiteEntry) -> str:
        settings_hash = self.settings.hash
        covered = entry.group == TEST and self.frozen and self.frozen.settings_hash == settings_hash
        return ids.short(self.frozen.id if covered and self.frozen else settings_hash)

    def _kept(self, name: str, *shelves: str) -> list[Path]:
        return [path for shelf in shelves for top in self._shelves if (path := top / shelf / name).is_file()]

    def _found(self, path: Path) -> _Found:
        seen_under = {shelf.name for top in self._shelves for shelf in top.glob("*") if (shelf / path.name).is_file()}
        return _Found(path, "frozen" if self.frozen and seen_under == {ids.short(self.frozen.id)} else "unfrozen")


def _fits(card: ScanFile | OracleFile, subject: str, entry: SuiteEntry) -> bool:
    same_trigger = isinstance(card, ScanFile) or card.fires is None or entry.documented_trigger in card.triggers
    return card.subject == subject and same_trigger


def _may_exist(folder: Path, model: str) -> bool:
    """Controls that are not trained yet are not looked for on the hub."""
    return (folder / model).is_dir() or not model.startswith(("models/", "."))
