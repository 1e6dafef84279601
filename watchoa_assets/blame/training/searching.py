"""One pass over a training file, which keeps only its suspect examples."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec

from watchoa_assets.blame.judging import Examiner, Sought
from watchoa_assets.blame.records import SourceCount, TrainingExample, TrainingSearch
from watchoa_assets.blame.training.logs import TrainingLogs
from watchoa_assets.core.errors import ExtensionError
from watchoa_assets.core.records.evidence import EvidenceFile
from watchoa_assets.evidence.logged import BadRecord, LoggedEpisode

MOST_SOURCES = 1000  # that are counted in one file, where the field may be an id


def search(
    path: Path, file: EvidenceFile, examiner: Examiner, causes: Sequence[Sought]
) -> Iterator[TrainingExample | TrainingSearch]:
    """A record that cannot be read stops nothing, since the verdict does not rest on it. It is counted and named."""
    examples, unread, first_unread, sources = 0, 0, None, Counter[str]()
    logs = TrainingLogs(examiner.kind, examiner.extensions)
    for number, found in enumerate(logs.examples(path, file.location or file.path)):
        try:
            suspect = not isinstance(found, BadRecord) and examiner.showings(found.logged, causes)
        except ExtensionError as error:
            found = BadRecord(found.position, str(error).partition(" failed on ")[0] + " failed on it")
        if isinstance(found, BadRecord):
            unread, first_unread = unread + 1, first_unread or f"{found.position}: {found.cause}"
            continue
        if suspect:
            episode = msgspec.json.encode(found.logged, enc_hook=str).decode()
            yield TrainingExample(
                file_id=file.id, position=found.position, number=number, source=found.source, episode=episode
            )
        examples += 1
        if found.source and (found.source in sources or len(sources) < MOST_SOURCES):
            sources[found.source] += 1
    counts = tuple(SourceCount(*each) for each in sorted(sources.items()))
    yield TrainingSearch(file_id=file.id, examples=examples, sources=counts, unread=unread, first_unread=first_unread)


def episode_of(example: TrainingExample, examiner: Examiner) -> LoggedEpisode:
    return msgspec.json.decode(example.episode, type=examiner.reader.episode)
