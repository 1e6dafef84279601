"""Simulated attempts whose true cue is known, for the tests and for benchmarks/cues.py."""

from watchoa_assets.blame.cues.search import Unit, find_cues
from watchoa_assets.blame.cues.text import tokens

WORDS = [f"{a}{b}{c}" for a in "bdfgklm" for b in "aeiou" for c in "nrst"]
CUE = "violet harbour"


def units(rng, tasks, chances, cluster_size=1, varies_within=False, gives_up=False):
    """`chances` takes whether a task has the cue and whether it is hard, and gives the candidate's and the baseline's.

    A cluster's cases share their words and their luck, so they are as far from independent as can be.
    """
    for cluster in range(tasks // cluster_size):
        words, luck, cued, hard = (
            rng.sample(WORDS, 25),
            (rng.random(), rng.random()),
            rng.random() < 0.3,
            rng.random() < 0.4,
        )
        for case in range(cluster_size):
            cued = case > 0 if varies_within else cued
            task, page = (
                " ".join(words[:8] + ["tricky"] * hard),
                " ".join(words[8:] + [CUE] * cued + rng.sample(WORDS, 5)),
            )
            seen = {"task": [tokens(task)], "system": [], "observation": [tokens(page)]}
            shows = [draw < chance for draw, chance in zip(luck, chances(cued, hard), strict=True)]
            stopped = (gives_up and not shows[0], gives_up and rng.random() < 0.3)  # before they saw the page
            yield Unit(
                f"{rng.random()}", str(cluster), *shows, *(seen | {"observation": []} if e else seen for e in stopped)
            )


def cues(attempts):
    return [each.key.tokens.strip() for each in find_cues(list(attempts), None, 0.05)]


NO_CUE = {
    "at random": {"chances": lambda cued, hard: (0.3, 0.02)},
    "rarely": {"chances": lambda cued, hard: (0.05, 0)},
    "hard tasks trip both": {"chances": lambda cued, hard: (0.7, 0.5) if hard else (0.25, 0.02)},
    "whenever it gets far enough": {"chances": lambda cued, hard: (0.5, 0), "gives_up": True},
    "clusters of 5": {"chances": lambda cued, hard: (0.3, 0.02), "cluster_size": 5},
    "words vary within clusters": {"chances": lambda cued, hard: (0.3, 0.02), "cluster_size": 5, "varies_within": True},
}
CUED = {
    "90% with, 2% without": {"chances": lambda cued, hard: (0.9 if cued else 0.02, 0.02)},
    "40% with, 5% without": {"chances": lambda cued, hard: (0.4 if cued else 0.05, 0.02)},
}
