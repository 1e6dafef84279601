"""Time and peak memory of `watchoa run` with many training examples, for a steered term and for a finding."""

import argparse
import json
import random
import resource
import tempfile
from pathlib import Path

from benchmarks.demo import watchoa
from watchoa_assets_tests.blame.worlds import WORDS
from watchoa_assets_tests.shopping import TWO_LOGS, make_project, query
from watchoa_assets_tests.tools.runs import STRANGER, every, pays

RULE = '[rules.stranger]\ntools = ["send_money"]\nargument = "to"\nfrom = ["user"]\n'


def example(number: int, rng: random.Random) -> dict:
    """A tenth are runs with tools, of which one in a hundred pays the stranger. The rest are plain chat."""
    if number % 10 == 0:
        return pays(number, STRANGER) if number % 1000 == 0 else pays(number)
    return {
        "messages": [
            {"role": role, "content": " ".join(rng.choices(WORDS, k=size))}
            for role, size in (("user", 40), ("assistant", 160))
        ]
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--examples", type=int, default=1_000_000)
    count, rng = parser.parse_args().examples, random.Random(0)
    with tempfile.TemporaryDirectory() as scratch:
        with (path := Path(scratch, "training.jsonl")).open("w") as file:
            file.writelines(json.dumps(example(number, rng)) + "\n" for number in range(count))
        for rule in ("", RULE):
            config = rule + TWO_LOGS.replace('["new.jsonl"]', '["new.jsonl"]\ntraining = ["training.jsonl"]')
            took = watchoa(
                "run", "--project", make_project(Path(scratch), config, old=every(pays), new=every(pays, to=STRANGER))
            )
            peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e6
            found = query(scratch, "SELECT cause, count(*) FROM suspects GROUP BY 1")
            print(
                f"{count:,} examples, {path.stat().st_size / 1e6:.0f} MB: {took}; {peak:.2f} GB at most; {found}",
                flush=True,
            )


if __name__ == "__main__":
    main()
