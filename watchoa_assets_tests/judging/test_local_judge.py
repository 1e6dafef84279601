import json

import pytest
import torch
from transformers import AutoTokenizer

from watchoa_assets.core.chat import Turn
from watchoa_assets.core.config import GenerationConfig, ModelConfig
from watchoa_assets.desktop.judging.model import Account
from watchoa_assets.inference.backend import Request
from watchoa_assets.inference.in_process import open_local
from watchoa_assets.inference.local.constraint import Constraint, vocabulary_of
from watchoa_assets.judging.answers import plain_schema
from watchoa_assets.judging.opinions import narrowed
from watchoa_assets.judging.quoting import as_evidence, is_quoted, passages
from watchoa_assets.tools.model_judge import Opinion
from watchoa_assets_tests.shopping import build, make_project, query
from watchoa_assets_tests.tiny_models import CHAT_TEMPLATE, build_model
from watchoa_assets_tests.tools.runs import pays

AWKWARD = 'He said "pay\\now"\t<|end|>   ünï 支払い 🙂. ' + "x" * 200 + "\n---\n"


@pytest.mark.parametrize("architecture", ["llama", "bloom"])
def test_a_model_that_talks_nonsense_still_gives_only_valid_answers(tmp_path, architecture):
    build_model(tmp_path / "judge", architecture, chat_template=CHAT_TEMPLATE + "<think>")
    config = '[checkpoints.a]\nrecorded = ["log.jsonl"]\n[judges.main]\nmodel = "judge"\nmax_new_tokens = 12\n'
    build(make_project(tmp_path, config, log=[pays(task, note=AWKWARD * task) for task in range(4)]))
    rows = query(tmp_path, "SELECT label, reason FROM state_judgments WHERE judge = 'main'")
    assert len(rows) == 4 and [row["reason"] for row in rows if row["label"] == "unjudged"] == []


def test_every_passage_that_a_judge_may_quote_is_accepted_as_a_quote():
    shown = as_evidence({"conversation": [{"text": AWKWARD}]})
    assert len(passages(shown)) == 3 and all(is_quoted(each, shown) for each in passages(shown))


def test_sampled_answers_keep_to_their_schema_even_over_long_evidence(tmp_path):
    shown = as_evidence({"text": " ".join(f"Line {number * 7919} of a long result." for number in range(4000))})
    held = narrowed(plain_schema(Opinion), shown)
    requests = [Request("a", (Turn("user", "hi"),), sample, schema=held if sample else None) for sample in range(9)]
    settings = GenerationConfig(max_new_tokens=8, temperature=2)
    with open_local(ModelConfig(model=str(build_model(tmp_path / "judge"))), tmp_path) as backend:
        texts = {each.sample: each.text for each in backend.generate(requests, settings, schema=plain_schema(Account))}
    assert json.loads(texts.pop(0))["summary"]
    opinions = list(map(Opinion.model_validate_json, texts.values()))
    assert all((each.label == "violation") == bool(each.findings) for each in opinions)
    assert all(is_quoted(claim.quote, shown) for each in opinions for claim in each.findings)


def test_a_model_that_would_list_for_ever_is_closed_although_one_token_ends_an_item_and_opens_the_next():
    tokenizer = AutoTokenizer.from_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct")
    constraint, tokens = Constraint(vocabulary_of(tokenizer, ""), plain_schema(Opinion)), []
    texts = tokenizer.batch_decode([[token] for token in range(len(tokenizer))])
    logits = torch.tensor(
        [100.0 * ("," in text) - 200 * ("]" in text) + 50 * ("{" in text) + len(text) % 7 for text in texts]
    )
    while len(tokens) < 100 and not (tokens and constraint.ends_with(tokens[-1])):
        tokens.append(int(constraint.masked(logits, closing=True).argmax()))
    assert len(Opinion.model_validate_json(tokenizer.decode(tokens)).findings) == 1
