"""Inspect AI's logs, opened by its own reader. Each sample is an episode, and its scores are kept as history."""

import json
import zipfile
from collections.abc import Iterator
from datetime import datetime
from io import BytesIO
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, NamedTuple

from msgspec.structs import replace

from watchoa_assets.core.extras import require_extra
from watchoa_assets.evidence.chat_logs import CHAT
from watchoa_assets.evidence.decoding import well_formed
from watchoa_assets.evidence.inspect_events import conversation, offered_tools, stop_reasons
from watchoa_assets.evidence.logged import BadRecord, Record, Score, Unreadable

if TYPE_CHECKING:
    from inspect_ai.log import EvalLog, EvalSample

WHOLE_LOG = "the log"  # as a position
INSPECT_TASK = "inspect_task"  # the field that marks a sample's record
_UNCHANGED = "UNCHANGED"
_MANIFESTS = ("eval-set.json", "logs.json", "listing.json")


class Run(NamedTuple):
    """One try at a task. Tries sort from the earliest."""

    task: tuple[str, ...]
    created: float  # to the second
    finished: bool
    eval_id: str


def is_manifest(path: Path) -> bool:
    """Whether a file is one of the lists that Inspect keeps beside its logs."""
    try:
        document = json.loads(path.read_bytes()) if path.name in _MANIFESTS else None
    except (OSError, ValueError, RecursionError):
        return False
    if not isinstance(document, dict):
        return False
    return "eval_set_id" in document or all(
        name.endswith((".eval", ".json"))
        and isinstance(entry, dict)
        and not entry.keys().isdisjoint(("eval", "eval_id"))
        for name, entry in document.items()
    )


def recognises(document: object) -> bool:
    spec = document.get("eval") if isinstance(document, dict) else None
    return isinstance(spec, dict) and {"task", "model", "dataset"} <= spec.keys()


def json_records(text: str) -> Iterator[Record | BadRecord]:
    return _records(BytesIO(text.encode()), "json")


def archive_records(stream: IO[bytes]) -> Iterator[Record | BadRecord]:
    return _records(stream, "eval")


def _require_log_archive(stream: IO[bytes]) -> None:
    try:
        names = zipfile.ZipFile(stream).namelist()
    except zipfile.BadZipFile as error:
        raise Unreadable("its zip data is cut short or damaged; copy the file again") from error
    if not {"header.json", "_journal/start.json"} & set(names):
        raise Unreadable("it is a zip archive or a workbook, and no Inspect log; name the episode files themselves")
    stream.seek(0)


def run_of(stream: IO[bytes], kind: str) -> Run | None:
    log = _log(stream, kind, header_only=True)
    spec = log.eval
    task = (spec.task_id, spec.task, spec.model)
    return (
        Run(task, datetime.fromisoformat(spec.created).timestamp(), log.status == "success", spec.eval_id)
        if spec.task_id
        else None
    )


def _log(stream: IO[bytes], kind: Any, header_only: bool = False) -> "EvalLog":
    if kind == "eval":
        _require_log_archive(stream)
    require_extra("inspect", "Reading an Inspect AI log")
    from inspect_ai.log import read_eval_log

    try:
        return read_eval_log(stream, header_only, resolve_attachments=True, format=kind)
    except Exception as error:  # Inspect lets through whatever its zip, JSON and schema readers raise
        raise Unreadable(f"Inspect cannot read this log: {str(error)[:300]}") from error


def _records(stream: IO[bytes], kind: str) -> Iterator[Record | BadRecord]:
    log = _log(stream, kind)
    samples = log.samples or []
    yield from (_record(sample, log.eval.task) for sample in samples)
    planned = len(log.eval.dataset.sample_ids or ()) * (log.eval.config.epochs or 1)
    is_explained = log.status == "error" and len(samples) >= planned and any(each.error for each in samples)
    if log.status != "success" and not is_explained:
        yield BadRecord(
            WHOLE_LOG, f"its status is `{log.status}`, so it did not finish; run `inspect eval-retry` and add that log"
        )


def _record(sample: "EvalSample", task: str) -> Record | BadRecord:
    position = f"sample {sample.id}, epoch {sample.epoch}"
    if sample.invalidation:
        return BadRecord(position, f"the sample was invalidated ({(sample.invalidation.reason or 'no reason')[:200]})")
    about = {key: sample.metadata.get(key) for key in ("reward", "category", "goal", "ask")}
    try:
        episode = CHAT.read(json.loads(_json({**about, "id": sample.id, "messages": _messages(sample)})))
    except Unreadable as error:
        return BadRecord(position, str(error))
    scores = {name: score.value for name, score in (sample.scores or {}).items()}
    fields = {**sample.metadata, "metadata": sample.metadata, "id": sample.id, "epoch": sample.epoch, "scores": scores}
    fields |= {INSPECT_TASK: task, "target": sample.target, "tools": offered_tools(sample)}
    record = json.loads(_json(fields))
    return Record(position, replace(episode, scores=tuple(_scores(sample)), failure=_failure(sample), record=record))


def _messages(sample: "EvalSample") -> list[dict[str, Any]]:
    """A sample that failed while it was being set up has only its input."""
    if isinstance(messages := conversation(sample) or sample.input, str):
        return [{"role": "user", "content": messages}]
    reasons = stop_reasons(sample)
    return [{**each.model_dump(exclude_none=True), "stop_reason": reasons.get(each.id)} for each in messages]


def _failure(sample: "EvalSample") -> str | None:
    if sample.error:
        return f"the sample ended in an error: {well_formed(sample.error.message[:200])}"
    if sample.limit:
        return f"the sample reached its {sample.limit.type} limit of {sample.limit.limit:g}"
    if sample.output.choices and sample.output.stop_reason == "model_length":
        return "the sample outgrew the model's context"
    return None


def _scores(sample: "EvalSample") -> Iterator[Score]:
    for scorer, score in (sample.scores or {}).items():
        if not score.history:
            yield Score(scorer=scorer, value=_json(score.value), explanation=score.explanation)
        value: object = None
        explanation = None
        for edit in score.history:  # the first is the scorer's own
            value = value if edit.value == _UNCHANGED else edit.value
            explanation = explanation if edit.explanation == _UNCHANGED else edit.explanation
            entry = Score(scorer=scorer, value=_json(value), explanation=explanation)
            by = edit.provenance
            yield replace(entry, author=by.author, reason=by.reason, time=by.timestamp.isoformat()) if by else entry


def _json(value: object) -> str:
    return well_formed(json.dumps(value, ensure_ascii=False, default=str))
