"""Walks the chains of stored messages."""

from collections.abc import Container, Iterable, Iterator

from watchoa_assets.core.chat import SignedTurn, Turn
from watchoa_assets.core.records.evidence import Message
from watchoa_assets.core.records.replies import Generation


class Conversations:
    def __init__(self, messages: Iterable[Message]) -> None:
        self.messages = {message.id: message for message in messages}
        self._turns: dict[str | None, tuple[list[Turn], int]] = {None: ([], 0)}  # a list that starts so, and how many

    def chain(self, message_id: str) -> list[Message]:
        """The messages up to and including one."""
        return self.since(message_id, ())

    def turns(self, message_id: str) -> tuple[Turn, ...]:
        """The conversation up to and including a message. Each turn is made once, however many come after it."""
        for message in self.since(message_id, self._turns):
            turns, count = self._turns[message.parent_id]
            if count < len(turns):  # another conversation has gone on from here
                turns = turns[:count]
            turns.append(message.turn)
            self._turns[message.id] = turns, count + 1
        turns, count = self._turns[message_id]
        return tuple(turns[:count])

    def since(self, message_id: str | None, known: Container[str | None]) -> list[Message]:
        """The messages that lead to one, after the last that is known."""
        chain = []
        while message_id is not None and message_id not in known:
            chain.append(self.messages[message_id])
            message_id = chain[-1].parent_id
        return chain[::-1]


def reply_turn(generation: Generation) -> Turn:
    if generation.signatures:
        return SignedTurn("assistant", generation.reply, generation.tool_calls, generation.signatures)
    return Turn("assistant", generation.reply, generation.tool_calls)


def chained(turns: Iterable[Turn], parent_id: str | None) -> Iterator[Message]:
    for turn in turns:
        message = Message(parent_id=parent_id, role=turn.role, content=turn.content, tool_calls=turn.tool_calls)
        parent_id = message.id
        yield message


def reply_text(generation: Generation) -> str:
    return turn_text(reply_turn(generation))


def turn_text(turn: Turn) -> str:
    calls = (f"{call.name}({call.arguments})" for call in turn.tool_calls)
    return "\n".join(filter(None, [turn.content, *calls])) if turn.tool_calls else turn.content
