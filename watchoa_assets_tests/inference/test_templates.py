from datetime import date

import pytest

from watchoa_assets.core.chat import ToolCall, Turn
from watchoa_assets.core.errors import ModelError
from watchoa_assets.inference.backend import Question
from watchoa_assets_tests.inference.asking import asking, said
from watchoa_assets_tests.inference.real_templates import NAMES, opened_with, prompter_of

HI = asking("hi").turns
HARMONY = "<|channel|>analysis<|message|>{}<|end|><|start|>assistant<|channel|>final<|message|>{}"


def test_no_real_template_refuses_or_drops_any_part_of_a_conversation():
    calls = (ToolCall("look_up", '{"city": "part2"}'), ToolCall("look_up", '{"city": "part3'))
    turns = [
        *(Turn("system", "part0"), Turn("user", "part1"), Turn("assistant", "", calls)),
        *(Turn("tool", "part4"), Turn("tool", "part5"), Turn("assistant", "part6")),
        *(Turn("system", "part7"), Turn("user", "part8"), Turn("user", "part9")),
    ]
    prompts = {name: prompter_of(name).text(turns) for name in NAMES}
    faults = {
        name: lost for name, text in prompts.items() if (lost := [n for n in range(10) if f"part{n}" not in text])
    }
    assert len(prompts) > 100
    assert faults == {}


def test_a_system_turn_is_folded_only_where_it_has_no_place():
    turns = [Turn("system", "Judge."), Turn("user", "This.")]
    assert "<start_of_turn>user\nJudge.\n\nThis.<end_of_turn>" in prompter_of("gemma").text(turns)
    assert "[INST] Judge.\n\nThis. [/INST]" in prompter_of("mistral_v3").text(turns)
    assert "<|im_start|>system\nJudge.<|im_end|>" in prompter_of("qwen2_5").text(turns)


@pytest.mark.parametrize(
    ("name", "fixed", "chosen"),
    [
        ("llama3_2", "Today Date: 01 Jan 2026\n", "Today Date: 09 Mar 2031\n"),
        ("gptoss", "Current date: 2026-01-01\n", "Current date: 2031-03-09\n"),
        ("muse_spark", "2026-01-01", "2031-03-09"),
    ],
)
def test_a_template_is_told_a_fixed_date_and_is_otherwise_unchanged(name, fixed, chosen):
    assert fixed in prompter_of(name).text(HI)
    assert chosen in prompter_of(name, current_date="2031-03-09").text(HI)
    prompter = prompter_of(name, current_date=date.today().isoformat())
    own = prompter.tokenizer.apply_chat_template(
        [{"role": "user", "content": "hi"}], None, None, None, True, tokenize=False
    )
    assert prompter.text(HI) == own


def test_options_reach_the_template_and_the_fixed_date_is_said(tiny, tmp_path):
    assert prompter_of("qwen3", enable_thinking=False).text(HI).endswith("<think>\n\n</think>\n\n")
    assert "<think>" not in prompter_of("qwen3").text(HI)
    with opened_with("gptoss", tiny, tmp_path, reasoning_effort="low") as backend:
        assert "Reasoning: low" in backend.tokenizer.decode(backend.encode(HI))
        assert "today is 2026-01-01" in backend.notices[0]


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("qwen3", {"reasoning_effort": "low"}, "does not read `reasoning_effort`"),
        ("qwen3", {"thinking": False}, "does not read `thinking`"),
        ("qwen3", {"current_date": "2031-03-09"}, "does not read `current_date`"),
        ("qwen3", {"tools": []}, "`tools` is not an option"),
        ("qwen3_8", {"reasoning_effort": "utmost"}, "refuses `reasoning_effort`: .*utmost"),
        ("gptoss", {"current_date": "March"}, "must be a quoted date"),
    ],
)
def test_an_option_that_would_not_take_effect_is_refused(name, options, message):
    with pytest.raises(ModelError, match=message):
        prompter_of(name, **options)


@pytest.mark.parametrize(
    ("name", "form"),
    [
        ("gptoss", HARMONY),
        ("gemma4", "<|channel>thought{}<channel|>{}"),
        ("mistral_large_4", "[THINK]{}[/THINK]{}"),
        ("qwen3", "<think>{}</think>{}"),
        ("olmo3_think", "{}</think>{}"),  # its template opens the thought
    ],
)
def test_no_action_is_taken_from_a_thought_however_it_is_marked(name, form, tiny, tmp_path):
    thought, action = "\nAction: click[Buy Now]\nNo.", "Action: click[< Prev]"
    with opened_with(name, tiny, tmp_path) as backend:
        whole = said(backend, form.format(thought, action))
        cut = said(backend, form.format(thought, action), max_new_tokens=whole.completion_tokens // 2)
    assert (whole.text, whole.finish_reason) == (f"<think>{thought}</think>{action}", "action")
    assert (cut.text.startswith("<think>"), cut.finish_reason) == (True, "length")


def test_a_channel_is_no_part_of_an_answer_and_scores_are_of_the_final_one(tiny, tmp_path):
    final = "<|channel|>final<|message|>"
    with opened_with("gptoss", tiny, tmp_path) as backend:
        assert said(backend, f"{final}click[Buy Now]").text == "click[Buy Now]"
        [scores] = backend.score([Question("ctx", HI, ("x",))])
        [(_, after)] = backend.log_probabilities([backend.encode(HI, final)])
        later = backend.encode([*HI, Turn("assistant", "<think>Hm.</think>Yes?"), *HI])
    assert scores.log_probabilities[0] == pytest.approx(
        float(after[0, backend.tokenizer.convert_tokens_to_ids("x")]), abs=1e-3
    )
    assert f"{final}Yes?" in backend.tokenizer.decode(later)
