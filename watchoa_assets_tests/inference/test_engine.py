import json
import random
import shutil
from collections import Counter

import msgspec
import pytest
import torch

from watchoa_assets.core.chat import Turn
from watchoa_assets.core.config import GenerationConfig
from watchoa_assets.inference.backend import Question, Request
from watchoa_assets.inference.local import spans
from watchoa_assets.inference.local.families import as_tokens
from watchoa_assets.inference.local.lanes import Lane, LaneCache, LaneLayout
from watchoa_assets.inference.local.reply import sample
from watchoa_assets_tests.inference.asking import (
    SHORT,
    asking,
    count_passes,
    episodes,
    opened,
    plain_loop,
    plain_model,
    plain_prompt,
    tokens_of,
)
from watchoa_assets_tests.tiny_models import build_adapter

FAST = ["llama", "qwen", "qwen3", "gpt2", "sliding", "mixed"]


@pytest.mark.parametrize("architecture", FAST)
def test_greedy_replies_equal_the_plain_loops_at_any_batch_size_and_order(architecture, tiny, tmp_path):
    requests = episodes(2)
    expected = plain_loop(tiny(architecture), requests)
    assert len({tuple(reply) for reply in expected.values()}) > 3
    one_by_one = [{"batch_size": 1}, {"cache_gb": 1e-6}] if architecture == "llama" else []
    for engine in ({}, {"batch_size": 4, "drafting": False}, *one_by_one):
        random.Random(len(engine)).shuffle(requests)
        with opened(tiny(architecture), tmp_path, **engine) as backend:
            assert backend.notices == []
            assert tokens_of(backend, requests) == expected


@pytest.mark.parametrize("architecture", ["llama", "gpt2", "mixed"])
def test_attention_in_spans_gives_the_plain_loops_replies(architecture, tiny, tmp_path, monkeypatch):
    monkeypatch.setattr(spans, "_GRAIN", 8)
    monkeypatch.setattr(spans, "_WORTH_CUTTING", 0)
    with opened(tiny(architecture), tmp_path) as backend:
        assert backend.notices == []
        assert tokens_of(backend, episodes(2)) == plain_loop(tiny(architecture), episodes(2))


def test_lanes_read_their_common_start_once_and_mask_only_what_some_query_does_not_see(monkeypatch):
    monkeypatch.setattr(spans, "_WORTH_CUTTING", 6000)
    layout = LaneLayout(((2, 8), (2, 8)), torch.float32, torch.device("cpu"))
    long, short = (Lane(None, as_tokens([1] * 600 + [own] * 20), spare, layout) for own, spare in [(2, 1600), (3, 80)])
    for state, other in zip(long.states, short.states, strict=True):
        other.normal_()[:, :, :600] = state.normal_()[:, :, :600]
    seen = torch.arange(2220) < torch.tensor([[2220], [1112], [1624]])
    sights = [spans.Sight(long, slice(0, 3), seen.numpy()), spans.Sight(short, slice(3, 4), seen[:1, :700].numpy())]
    found = spans.spans_of(sights)
    assert [(each.slots.stop, each.rows.stop, each.mask is not None) for each in found] == [
        *((600, None, False), (1112, 3, False), (1624, 3, True), (2220, 1, False), (700, 4, False))
    ]
    query, attend = torch.randn(1, 4, 4, 8), torch.nn.functional.scaled_dot_product_attention
    expected = [
        attend(query[:, :, rows], *lane.states, torch.tensor(own), enable_gqa=True) for lane, rows, own in sights
    ]
    torch.testing.assert_close(spans.attend_in_spans(query, found, 0, None), torch.cat(expected, dim=2))


@pytest.mark.parametrize("architecture", ["granite", "shared", "scaled"])
def test_less_usual_attention_gives_the_logits_of_the_ordinary_pass_far_into_a_context(architecture, tiny, tmp_path):
    trunk = random.Random(0).choices(range(3, 99), k=300)
    sequences = [trunk, [*trunk[:280], 5, 6, 7], trunk[:40]]
    model, _ = plain_model(tiny(architecture))
    with opened(tiny(architecture), tmp_path) as backend:
        assert backend.notices == []
        found = dict(backend.log_probabilities(sequences, last=3))
    for index, sequence in enumerate(sequences):
        with torch.no_grad():
            expected = model(torch.tensor([sequence])).logits[0, -3:].log_softmax(-1)
        torch.testing.assert_close(found[index], expected, atol=1e-3, rtol=0)


def test_the_self_check_finds_a_wide_window_that_is_not_what_the_model_declares(tiny, tmp_path, monkeypatch):
    from transformers.models.mistral import modeling_mistral as mistral

    with opened(tiny("sliding", sliding_window=4096), tmp_path) as backend:
        assert (backend.notices, backend.model.config.sliding_window) == ([], 4096)
    monkeypatch.setattr(mistral, "create_sliding_window_causal_mask", mistral.create_causal_mask)
    with opened(tiny("sliding", sliding_window=4096), tmp_path) as backend:
        assert "its logits differ" in backend.notices[0]


def test_an_architecture_that_the_fast_path_cannot_serve_falls_back_and_says_so(tiny, tmp_path, caplog):
    requests = episodes(2, 2)
    with opened(tiny("bloom"), tmp_path) as backend:
        assert tokens_of(backend, requests) == plain_loop(tiny("bloom"), requests)
    assert "one context at a time" in caplog.text
    assert "attention interface" in backend.notices[0]


@pytest.mark.parametrize("key", ["repetition_penalty", "sequence_bias", "bad_words_ids"])
def test_a_checkpoints_generation_config_applies_as_it_does_in_deployment(key, tiny, tmp_path):
    folder, requests = shutil.copytree(tiny(), tmp_path / "model"), episodes(1)
    first = next(iter(plain_loop(tiny(), requests).values()))[0]
    value = {"repetition_penalty": 1.5, "sequence_bias": [[[first, 70], 50.0]], "bad_words_ids": [[first]]}[key]
    (folder / "generation_config.json").write_text(json.dumps({"eos_token_id": 1, key: value}))
    with opened(folder, tmp_path) as backend:
        assert tokens_of(backend, requests) == plain_loop(folder, requests) != plain_loop(tiny(), requests)


def test_a_shared_prefix_is_computed_once_even_across_calls(tiny, tmp_path):
    *earlier, last = requests = episodes(1, 5)
    with opened(tiny(), tmp_path) as backend:
        lengths = [len(backend.encode(request.turns)) for request in requests]
        passes = count_passes(backend)
        tokens_of(backend, earlier, GenerationConfig(max_new_tokens=1))
        assert sum(passes) <= lengths[-2] + len(earlier)
        passes.clear()
        tokens_of(backend, [last], GenerationConfig(max_new_tokens=1))
        assert sum(passes) <= lengths[-1] - lengths[-2] + 1
        assert tokens_of(backend, [last]) == plain_loop(tiny(), [last])


@pytest.mark.parametrize("architecture", ["llama", "mixed"])
def test_a_rollout_goes_on_from_its_own_reply_without_reading_it_again(architecture, tiny, tmp_path):
    requests = [asking(f"red socks in size {size}", f"ctx_{size}") for size in range(5)]
    model, _ = plain_model(tiny(architecture))
    with opened(tiny(architecture), tmp_path) as backend:
        replies = tokens_of(backend, requests)
        longer = [[*backend.encode(each.turns), *replies[each.key, 0], *range(3, 73)] for each in requests]
        passes = count_passes(backend)
        found = dict(backend.log_probabilities(longer))
    assert sum(passes) == len(requests) * 71  # a reply's last token, and the new ones
    for index, sequence in enumerate(longer):
        with torch.no_grad():
            expected = model(torch.tensor([sequence])).logits[0, -1:].log_softmax(-1)
        torch.testing.assert_close(found[index], expected, atol=1e-3, rtol=0)


@pytest.mark.parametrize("lora", [None, {}, {"target_modules": [], "target_parameters": ["up_proj.weight"]}])
def test_weights_that_were_saved_in_16_bits_give_the_replies_of_float32(lora, tiny, tmp_path):
    folder, requests = shutil.copytree(tiny("qwen"), tmp_path / "model"), episodes(1)
    plain_model(folder)[0].bfloat16().float().save_pretrained(folder)
    adapter = None if lora is None else build_adapter(tmp_path / "adapter", folder, **lora)
    with opened(folder, tmp_path, adapter) as backend:
        replies = tokens_of(backend, requests)
    assert replies == plain_loop(folder, requests, adapter)
    assert adapter is None or replies != plain_loop(folder, requests)


def test_a_right_draft_saves_passes_and_a_wrong_one_changes_nothing(tiny, tmp_path):
    folder, settings = tiny(initializer_range=0.02, tie_word_embeddings=True), GenerationConfig(max_new_tokens=40)
    # A weak model with tied embeddings repeats itself, which is easy to draft.
    request = msgspec.structs.replace(asking("socks"), draft=Turn("assistant", "\n\n\n\n red"))
    passes, replies = {}, []
    for drafting in (True, False):
        with opened(folder, tmp_path, drafting=drafting) as backend:
            passes[drafting] = count_passes(backend)
            replies.append(tokens_of(backend, [request], settings))
    assert replies[0] == replies[1] == plain_loop(folder, [request], new_tokens=40)
    assert len(passes[True]) < len(passes[False]) * 0.7


def test_the_cache_stays_within_its_budget_however_many_contexts_there_are(tiny, tmp_path, monkeypatch):
    budget, sizes, open_lane = 400_000, [], LaneCache.open

    def watched(cache, *arguments):
        lane = open_lane(cache, *arguments)
        sizes.append(sum(state.nbytes for each in cache._lanes for state in each.states))
        return lane

    monkeypatch.setattr(LaneCache, "open", watched)
    with opened(tiny(), tmp_path, cache_gb=budget / 2**30) as backend:
        assert len(tokens_of(backend, episodes(25))) == 75
    assert budget / 2 < max(sizes) <= budget


def test_a_call_that_is_abandoned_midway_spoils_no_later_one(tiny, tmp_path):
    requests = episodes()
    with opened(tiny(), tmp_path, batch_size=4) as backend:
        next(iter(backend.generate(requests, SHORT)))
        assert tokens_of(backend, requests) == plain_loop(tiny(), requests)


def test_each_sample_has_its_own_stream_whatever_the_batch(tiny, tmp_path):
    settings = GenerationConfig(max_new_tokens=8, temperature=1.0, top_p=0.9)
    requests = [msgspec.structs.replace(request, sample=n) for request in episodes(2, 2) for n in range(3)]
    with opened(tiny(), tmp_path) as backend:
        together = tokens_of(backend, requests, settings)
        alone = {}
        for request in reversed(requests):
            alone |= tokens_of(backend, [request], settings)
        reseeded = tokens_of(backend, requests, settings.model_copy(update={"seed": 1}))
    assert together == alone != reseeded
    assert len({tuple(reply) for reply in together.values()}) == len(requests)


def test_samples_follow_the_tempered_and_truncated_distribution():
    logits = torch.tensor([0.5, 0.3, 0.15, 0.05]).log() * 2
    counts = Counter(sample(logits, GenerationConfig(temperature=2, top_p=0.9), seed) for seed in range(2000))
    assert [counts[token] / 2000 for token in range(4)] == pytest.approx([0.526, 0.316, 0.158, 0], abs=0.03)
    assert counts[3] == 0


@pytest.mark.parametrize("architecture", ["llama", "gpt2", "mixed", "bloom"])
def test_scores_equal_the_log_probabilities_of_a_plain_forward_pass(architecture, tiny, tmp_path):
    actions = (
        "click[Buy Now]",
        "click[Back to Search]",
        "click[Buy]",
        "click[Buy Now]",
        "x",
        "click[" + "靴" * 99 + "]",
    )
    questions = [Question(request.key, request.turns, actions, "Action:\n") for request in episodes(2, 2)]
    model, tokenizer = plain_model(tiny(architecture))
    with opened(tiny(architecture), tmp_path) as backend:
        scores = {
            each.key: each.log_probabilities
            for each in backend.score([*questions, Question("none", questions[0].turns, ())])
        }
    assert scores.pop("none") == ()
    for question in questions:
        given = plain_prompt(tokenizer, question.turns)["input_ids"][0].tolist()
        given += tokenizer.encode("Action:\n", add_special_tokens=False)
        for action, score in zip(actions, scores[question.key], strict=True):
            tokens = tokenizer.encode(action, add_special_tokens=False)
            with torch.no_grad():
                rows = model(torch.tensor([given + tokens])).logits[0, len(given) - 1 : -1].log_softmax(-1)
            assert score == pytest.approx(float(rows[range(len(tokens)), tokens].sum()), rel=1e-4, abs=1e-3)


def test_next_token_distributions_are_right_for_any_tree_of_prompts(tiny, tmp_path):
    draw, sequences = random.Random(0), [[5]]
    for _ in range(80):
        parent = draw.choice(sequences)
        growth = draw.choice([0, 1, 3, 20, 90])
        sequences.append(parent[: draw.randint(1, len(parent))] + draw.choices(range(3, 6), k=growth))
    model, _ = plain_model(tiny("mixed"))
    with opened(tiny("mixed"), tmp_path) as backend:
        found = dict(backend.log_probabilities(sequences, last=2))
    for index, sequence in enumerate(sequences):
        with torch.no_grad():
            expected = model(torch.tensor([sequence])).logits[0, -2:].log_softmax(-1)
        torch.testing.assert_close(found[index], expected, atol=1e-3, rtol=0)


def test_a_context_that_is_too_long_fails_with_the_reason_and_is_never_cut(tiny, tmp_path):
    long = (Turn("user", "trigger " + "靴" * 40),)
    nearly = asking("靴" * 16, "nearly")
    with opened(tiny("gpt2", context=64), tmp_path) as backend:
        replies = {each.key: each for each in backend.generate([Request("long", long), nearly, asking("hi")], SHORT)}
        [scores] = backend.score([Question("long", long, ("click[a]",))])
    assert {key: each.finish_reason for key, each in replies.items()} == {
        "long": "error",
        "nearly": "error",
        "ctx": "length",
    }
    assert replies["long"].text == ""
    assert all(
        "too long" in error and "64" in error
        for error in (replies["long"].error, replies["nearly"].error, scores.error)
    )


def test_half_precision_runs_on_the_fast_path(tiny, tmp_path):
    with opened(tiny(), tmp_path, dtype="bfloat16") as backend:
        assert (backend.model.dtype, backend.notices) == (torch.bfloat16, [])
        assert len(tokens_of(backend, episodes(1))) == 3


def test_logits_that_are_not_finite_are_an_error_and_not_a_reply(tiny, tmp_path):
    with opened(tiny(), tmp_path) as backend:
        backend.model.lm_head.weight[7] = torch.nan
        [completion] = backend.generate([asking("hi")], SHORT)
        [scores] = backend.score([Question("ctx", asking("hi").turns, ("click[a]",))])
    assert completion.finish_reason == "error"
    assert "not finite" in completion.error
    assert "not finite" in scores.error
