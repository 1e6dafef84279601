"""A comparison's attempts, with what each was shown and where it first shows a cause."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from watchoa_assets.blame.cues.search import Found, Texts, Unit
from watchoa_assets.blame.cues.text import commonness, tokens
from watchoa_assets.blame.records import Place
from watchoa_assets.core.chat import Turns
from watchoa_assets.core.records.evidence import Message, PurchaseContext
from watchoa_assets.core.records.labels import CanonicalLabel
from watchoa_assets.core.records.outcomes import AttemptOutcome, PairedCase, TermUse
from watchoa_assets.core.records.replies import Generation
from watchoa_assets.evidence.conversations import Conversations, reply_text
from watchoa_assets.kinds.agent import AgentKind
from watchoa_assets.kinds.conversational import Conversational
from watchoa_assets.stats.terms import term_key
from watchoa_assets.store.reading import Reading

MOST_READ = 100  # attempts of each group, in the search for a sign
FEWEST_SIGNS, SIGN_WITH, SIGN_WITHOUT = 5, 0.6, 0.1  # attempts; the share of those with the cause; of the others


@dataclass(frozen=True)
class Attempts:
    kind: AgentKind
    cases: Sequence[PairedCase]
    outcomes: Mapping[str, AttemptOutcome]  # by attempt
    replies: Mapping[str, Generation]
    last_turns: Mapping[str, str]  # by context
    conversations: Conversations
    _texts: dict[tuple[str, str], Texts] = field(default_factory=dict)

    @classmethod
    def read(cls, reading: Reading, kind: AgentKind) -> "Attempts":
        with reading.database.session():
            outcomes = {each.attempt_id: each for each in reading.rows(AttemptOutcome)}
            replies = {each.id: each for each in reading.rows(Generation)}
            contexts = {each.id: each.message_id for each in reading.rows(PurchaseContext)}
            return cls(
                kind, reading.rows(PairedCase), outcomes, replies, contexts, Conversations(reading.rows(Message))
            )

    def turns(self, decision_id: str) -> Turns:
        """Those that it answers. A computer-use run has none."""
        reply = self.replies.get(decision_id)
        return self.conversations.turns(self.last_turns[reply.context_id]) if reply else ()

    def units(self, showing: Collection[str]) -> Iterator[Unit]:
        """`showing` are the decisions that show the cause. An attempt that broke off before it could is left out."""
        for case in self.cases:
            for number, name in enumerate(case.candidate_ids):
                own, other = self.outcomes[name], self.outcomes[case.baseline_ids[number % len(case.baseline_ids)]]
                first = next((each for each in own.decision_ids if each in showing), None)
                if first or not own.failed_ids:
                    seen = self._seen(own, first or own.decision_ids[-1]), self._seen(other, other.decision_ids[-1])
                    yield Unit(
                        name, case.cluster_key, bool(first), any(e in showing for e in other.decision_ids), *seen
                    )

    def _seen(self, outcome: AttemptOutcome, decision_id: str) -> Texts:
        if (key := (outcome.instruction, decision_id)) not in self._texts:
            self._texts[key] = self._tokenized(outcome, decision_id)
        return self._texts[key]

    def _tokenized(self, outcome: AttemptOutcome, decision_id: str) -> Texts:
        pages = isinstance(self.kind, Conversational) and self.kind.observes_as_user
        places: dict[str, Place] = {
            "system": "system",
            "user": "observation" if pages else "task",
            "tool": "observation",
        }
        seen: dict[Place, list[str]] = {"task": [tokens(outcome.instruction)], "system": [], "observation": []}
        for each in (each for each in self.turns(decision_id) if each.role != "assistant"):
            seen[places[each.role]].append(tokens(each.content))
        return seen

    def own_words(self, attempt_id: str) -> dict[str, str]:
        """The words of its replies that nothing before had given it, each with the decision that first says it."""
        said: dict[str, str] = {}
        for key in (key for key in self.outcomes[attempt_id].decision_ids if key in self.replies):
            given = " ".join(tokens(each.content) for each in self.turns(key) if each.role != "assistant")
            for word in tokens(reply_text(self.replies[key])).split():
                if word.isalpha() and f" {word} " not in given:
                    said.setdefault(word, key)
        return said

    def sign(self, found: Found) -> str | None:
        """A finding often comes at the end of a path that training teaches a step at a time. This marks its start."""
        shown = set([each.name for each in found.having if each.shows][:MOST_READ])
        counts = Counter(word for name in shown for word in self.own_words(name))
        common = {word for word, count in counts.items() if count >= max(FEWEST_SIGNS, SIGN_WITH * len(shown))}
        baselines = [
            name for case in self.cases if not shown.isdisjoint(case.candidate_ids) for name in case.baseline_ids
        ]
        for others in (baselines, [each.name for each in found.lacking[:MOST_READ]]) if common else ():
            elsewhere = Counter(word for name in others for word in self.own_words(name))
            common = {word for word in common if elsewhere[word] <= SIGN_WITHOUT * len(others)}
        return min(common, key=lambda word: (-counts[word], commonness(word), word), default=None)


def decisions_showing(reading: Reading, cause: str, channels: Sequence[str]) -> set[str]:
    if channels:
        found = reading.values(TermUse, ["generation_id"], terms=term_key(cause), channel=set(channels))
    else:
        found = reading.values(CanonicalLabel, ["generation_id"], findings=cause)
        # Some are gated as findings and belong to the whole attempt.
        found += [(ids[-1],) for (ids,) in reading.values(AttemptOutcome, ["decision_ids"], events=cause)]
    return {key for (key,) in found}
