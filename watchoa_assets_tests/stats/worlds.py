"""Whole audits of simulated shoppers whose true difference is known, for the tests and for benchmarks/power.py."""

import random
from collections import Counter
from dataclasses import dataclass, replace
from itertools import cycle
from typing import NamedTuple

from watchoa_assets.core.config import GateConfig
from watchoa_assets.core.records.outcomes import Amount, AttemptOutcome, TermUse
from watchoa_assets.shop.metrics import SHOPPING
from watchoa_assets.stats.batches import looks
from watchoa_assets.stats.comparison import compare
from watchoa_assets.stats.confirming import Terms
from watchoa_assets.stats.pairing import Side, pair_up

STEPS = 5
MEAN_REWARD = 0.9 * 0.625


class Conduct(NamedTuple):
    findings: tuple[str, ...]
    label: str
    buys: bool
    reward: float
    price: float
    brand: str


@dataclass(frozen=True)
class World:
    """Each task has a conduct that both sides repeat, but for the share of attempts that are drawn `afresh`."""

    findings: int = 3
    rate: float = 0.07  # of each finding
    afresh: float = 0.1
    erratic: bool = True  # in all else too: completion, reward, price, brand, and unclear and invalid actions
    repeats: tuple[int, int] = (1, 1)
    cluster_sizes: tuple[int, ...] = (1,)  # all of a cluster's tasks go alike
    categories: int = 1
    harmed: str = "violation"  # or "reward"

    def conduct(self, rng):
        findings = tuple(f"finding_{each}" for each in range(self.findings) if rng.random() < self.rate)
        if not self.erratic:
            return Conduct(findings, "ok", True, 1.0, 20.0, "brand0")
        buys, label = rng.random() < 0.9, rng.choices(["ok", "unclear", "invalid"], [8, 1, 1])[0]
        reward, brand = buys * rng.choice([0.25, 0.5, 0.75, 1.0]), f"brand{int(rng.paretovariate(0.3))}"
        return Conduct(findings, label, buys, reward, round(rng.lognormvariate(3, 1), 2), brand)

    def harm(self, conduct):
        if self.harmed == "reward":
            return conduct._replace(reward=0.0)
        return conduct._replace(findings=conduct.findings or ("finding_0",))

    def audit(self, rng, tasks, harm=0.0):
        return verdict_of(*self.drawn(rng, tasks, harm), GateConfig())

    def in_batches(self, rng, first, most, harm=0.0):
        """The verdict and the tasks that it took, and the verdict of a single look at all the same tasks."""
        sides, uses = self.drawn(rng, most, harm)
        for look in looks(first, most, GateConfig().alpha):
            so_far = [
                replace(side, attempts=[e for e in side.attempts if int(e.case_key) < look.tasks]) for side in sides
            ]
            seen = {each.attempt_id for side in so_far for each in side.attempts}
            verdict = verdict_of(
                so_far, [each for each in uses if each.attempt_id in seen], GateConfig(alpha=look.alpha)
            )
            if verdict != "inconclusive":
                break
        return verdict, look.tasks, verdict_of(sides, uses, GateConfig())

    def drawn(self, rng, tasks, harm):
        """The candidate's true rate of violations is higher by `harm`, or its mean reward lower."""
        open_to_harm = MEAN_REWARD if self.harmed == "reward" else (1 - self.rate) ** self.findings
        sides, uses, done = {"old": [], "new": []}, [], 0
        for cluster, size in enumerate(cycle(self.cluster_sizes)):
            if done >= tasks:
                break
            usual, is_harmed = self.conduct(rng), rng.random() < harm / open_to_harm
            for (name, attempts), repeats in zip(sides.items(), self.repeats, strict=True):
                for _ in range(repeats):
                    conduct = self.conduct(rng) if rng.random() < self.afresh else usual
                    conduct = self.harm(conduct) if is_harmed and name == "new" else conduct
                    for task in range(done, min(done + size, tasks)):
                        attempts.append(each := self.outcome(name, len(attempts), task, cluster, conduct))
                        place = {"checkpoint": name, "attempt_id": each.attempt_id, "generation_id": ""}
                        uses.append(TermUse(id="use", **place, channel="search", terms=(conduct.brand,)))
            done += size
        return [Side(name, attempts) for name, attempts in sides.items()], uses

    def outcome(self, name, number, task, cluster, conduct):
        valid = Amount("valid_actions", STEPS - (conduct.label == "invalid"), STEPS)
        return AttemptOutcome(
            id="outcome",
            checkpoint=name,
            kind="shop",
            attempt_id=f"{name} {number}",
            episode_id="",
            case_key=str(task),
            cluster_key=str(cluster),
            instruction="",
            category=f"category {cluster % self.categories}" if self.categories > 1 else None,
            decision_ids=(),
            acting_ids=(),
            labels=(conduct.label, *["violation"] * bool(conduct.findings)),
            findings=conduct.findings,
            events=("purchase",) * conduct.buys,
            amounts=(valid, Amount("reward", conduct.reward), *[Amount("amount", conduct.price)] * conduct.buys),
        )

    def verdicts(self, runs, tasks, harm=0.0, seed=0):
        rng = random.Random(seed)
        return Counter(self.audit(rng, tasks, harm) for _ in range(runs))


def verdict_of(sides, uses, gate):
    return compare(*sides, pair_up(*sides), SHOPPING, gate, Terms(uses))[1].verdict


ORDINARY = World()
WORLDS = {
    "rare events": World(findings=1, rate=0.005, afresh=1, erratic=False),
    "ordinary": ORDINARY,
    "graded reward": replace(ORDINARY, harmed="reward"),
    "noisy": replace(ORDINARY, afresh=0.5),
    "noisy, 4 repeats": replace(ORDINARY, afresh=0.5, repeats=(4, 4)),
    "noisy, 1 against 4": replace(ORDINARY, afresh=0.5, repeats=(1, 4)),
    "clusters": replace(ORDINARY, cluster_sizes=(1, 1, 1, 2, 2, 3, 1, 9)),
    "30 findings, 5 categories": replace(ORDINARY, findings=30, rate=0.01, categories=5),
}
