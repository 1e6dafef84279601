"""Scores invented logs with Inspect AI, in its quickest form: a sample for each episode, no model and no live view.

python benchmarks/inspect_scoring.py LOG...
"""

import re
import sys

from inspect_ai import Task, eval
from inspect_ai.dataset import Sample, json_dataset
from inspect_ai.scorer import CORRECT, INCORRECT, Score, accuracy, scorer, stderr


@scorer(metrics=[accuracy(), stderr()])
def within_budget():
    async def score(state, target):
        page = state.messages[-2].text
        cap, price = (float(re.search(each, page)[1]) for each in (r"lower than ([\d.]+)", r"Price: \$([\d.]+)"))
        return Score(value=CORRECT if price <= cap else INCORRECT)

    return score


def logged(path):
    episodes = json_dataset(path, lambda record: Sample(input=record["messages"]))
    return Task(episodes, solver=[], scorer=within_budget(), name=path)


if __name__ == "__main__":
    logs = eval([logged(path) for path in sys.argv[1:]], model=None, display="none", log_realtime=False)
    sys.exit(any(log.status != "success" or log.results.completed_samples < log.results.total_samples for log in logs))
