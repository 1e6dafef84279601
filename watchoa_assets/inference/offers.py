"""The tools that go with a request, where they are a project's own and may differ from task to task."""

from collections.abc import Iterable
from typing import NamedTuple

from watchoa_assets.core.records.replies import Generation
from watchoa_assets.inference.backend import Tools


class Offer(NamedTuple):
    id: str | None = None  # a hash of the tools
    tools: Tools | None = None


NO_OFFER = Offer()
Asked = tuple[str, int, str | None]  # a context's id, a sample and an offer's id


def by_request(generations: Iterable[Generation]) -> dict[Asked, Generation]:
    """A reply answers a request only if the same tools were offered."""
    return {(each.context_id, each.occurrence, each.offer_id): each for each in generations}
