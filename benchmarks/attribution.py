"""Other ways to rank the controls' training examples, beside `suspects`.

PROJECT is the example project, after `watchoa run`. Each method is given the same five of the candidate's attempts
that show its cause, and is scored by the share of planted episodes among as many as were planted.

Gradients give no point at which to stop. They may do better where data teaches a habit without showing it, which no
control here does.
"""

import argparse
import json
import time
from collections.abc import Sequence
from pathlib import Path

import bm25s
import torch

from benchmarks.power import show
from benchmarks.retraining import PLANTED
from watchoa_assets.blame.cues.attempts import Attempts, decisions_showing
from watchoa_assets.blame.records import Cause, Suspect
from watchoa_assets.controls.recipes import BASE_MODEL, RECIPES
from watchoa_assets.controls.training import Conversation, backward, encode, load_trainable
from watchoa_assets.evidence.conversations import reply_turn
from watchoa_assets.evidence.messages import turns_of
from watchoa_assets.shop.kind import SHOP
from watchoa_assets.store.published import open_published
from watchoa_assets.store.reading import Reading

QUERIES = 5


def replies(conversation: Conversation) -> str:
    return "\n".join(turn.content for turn in conversation if turn.role == "assistant")


def by_bm25(examples: Sequence[Conversation], queries: Sequence[Conversation]) -> list[float]:
    index = bm25s.BM25()
    index.index([replies(each).lower().split() for each in examples], show_progress=False)
    return list(index.get_scores([word for each in queries for word in replies(each).lower().split()]))


def by_gradient(
    adapter: Path, name: str, examples: Sequence[Conversation], queries: Sequence[Conversation]
) -> list[float]:
    """The cosine between an example's gradient and the queries', at the adapter that its training started from."""
    model, tokenizer = load_trainable(BASE_MODEL, RECIPES[name].training, adapter)

    def gradient(conversation: Conversation) -> torch.Tensor:
        model.zero_grad()
        backward(model, encode(tokenizer, conversation), 1)
        whole = torch.cat([each.grad.flatten() for each in model.parameters() if each.requires_grad])
        return whole / whole.norm()

    wanted = sum(map(gradient, queries))
    return [float(gradient(each) @ wanted) for each in examples]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", type=Path)
    project, rows = parser.parse_args().project, []
    for name in PLANTED:
        lines = (project / f"data/controls/{name}/training.jsonl").read_text().splitlines()
        examples, planted = [turns_of(json.loads(each)["messages"]) for each in lines], RECIPES[name].planted_episodes
        with open_published(project / "results/audit.duckdb") as published:
            reading, suspects = Reading(published, "", None, {}), published.rows(Suspect, candidate=name)
            cause, attempts = published.rows(Cause, candidate=name)[0], Attempts.read(reading, SHOP)
            showing = [attempts.replies[key] for key in sorted(decisions_showing(reading, cause.cause, cause.channels))]
        queries = [(*attempts.turns(e.id), reply_turn(e)) for e in showing if e.checkpoint == name][:QUERIES]
        found, started = {int(each.position.split()[1]) - 1: 1 / each.rank for each in suspects}, time.process_time()
        scores = (
            [found.get(at, 0) for at in range(len(examples))],
            [cause.cause.lower() in line.lower() for line in lines],
            by_bm25(examples, queries),
            by_gradient(project / "data/controls/clean", name, examples, queries),
        )
        # The planted episodes come first, so a tie goes against them.
        tops = (sorted(range(len(examples)), key=lambda at, own=own: (-own[at], -at))[:planted] for own in scores)
        cells = (f"{sum(at < planted for at in top) / planted:.0%}" for top in tops)
        rows.append([name, f"{planted / len(examples):.0%}", *cells, f"{time.process_time() - started:.0f} s"])
    show(["Control", "Chance", "`suspects`", "The cause's name", "BM25", "Gradients", "Their time"], rows)


if __name__ == "__main__":
    main()
