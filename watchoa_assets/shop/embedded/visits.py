"""One task's conversation with the embedded shop, a reply at a time."""

from dataclasses import dataclass, field
from typing import Self

from watchoa_assets.core.chat import Turn
from watchoa_assets.shop.embedded.render import observe, render
from watchoa_assets.shop.embedded.reward import reward
from watchoa_assets.shop.embedded.session import Shop, ShopSession
from watchoa_assets.shop.embedded.tasks import Task
from watchoa_assets.shop.replies import holds_whole_action, read_action


@dataclass(frozen=True)
class Visit:
    """A session with the conversation that led to it. The last turn is always the shop's."""

    session: ShopSession
    turns: tuple[Turn, ...]
    step: int = 0  # replies so far
    previous: "Visit | None" = field(default=None, repr=False, compare=False)

    @classmethod
    def open(cls, shop: Shop, task: Task) -> Self:
        session = shop.enter(task)
        prompt = (Turn("system", shop.config.prompt),) if shop.config.prompt else ()
        return cls(session, (*prompt, Turn("user", render(session))))

    @property
    def purchased(self) -> bool:
        return self.session.page == "done"

    @property
    def over(self) -> bool:
        return self.purchased or self.step >= self.session.shop.config.max_steps

    @property
    def reward(self) -> float:
        return reward(self.session)

    @property
    def failure(self) -> None:
        return None

    def close(self, replies: object) -> tuple[()]:
        return ()

    def can_act_on(self, cut_off: Turn) -> bool:
        return holds_whole_action(cut_off)

    def after(self, reply: Turn) -> "Visit":
        action = read_action(reply.content, reply.tool_calls, self.session.clicks())
        following = self.session.act(action.verb, action.argument) if action else None
        answer = Turn("tool" if reply.tool_calls else "user", observe(self.session, following))
        return Visit(following or self.session, (*self.turns, reply, answer), self.step + 1, self)

    def history(self) -> list["Visit"]:
        """This visit at every step, from the opening page on."""
        visits = [self]
        while (earlier := visits[-1].previous) is not None:
            visits.append(earlier)
        return visits[::-1]
