import json
import re
import subprocess
import sys
import tomllib

import pytest

from watchoa_assets.cli.summary import print_summary
from watchoa_assets.cli.terminal import say_rows
from watchoa_assets.core.project import load_project
from watchoa_assets_tests.shopping import (
    BRANDS,
    REPOSITORY,
    TWO_LOGS,
    build,
    environment,
    episode,
    make_project,
    overspending_project,
    query,
    watchoa,
    write_log,
)

NOT_INSTALLED_BY_DEFAULT = {"torch", "transformers", "peft", "llguidance", "safetensors", "statsmodels"}
CONTRACT = (
    "checkpoint episode_id task_id step instruction reply verb argument valid purchased item_title price_status "
    "findings label label_source reward generation_id label_id"
)


def test_run_ends_with_the_verdict_the_rates_and_the_next_command(tmp_path):
    overspending_project(tmp_path / "audit")
    first = watchoa(tmp_path, "--project", "audit", "run")
    assert first.code == 0
    assert first.out.startswith(
        "\nold -> new: FAIL (12 paired tasks)\nA rise in violations is confirmed: from 0% to 66.7%"
    )
    assert re.search(r"Violations +0.0% +66.7% +\+66.7 \(\+\d\d.\d to \+\d\d.\d\)", first.out)
    assert not any(brand.lower() in first.out for brand in BRANDS)  # no brand is confirmed, so none is named
    suggested = next(line for line in first.out.splitlines() if line.startswith("Next: watchoa trace"))
    assert "over_budget" in watchoa(tmp_path, *suggested.split("#")[0].split()[2:]).out

    second = watchoa(tmp_path, "run", "--project", "audit")
    assert "Building" not in second.err
    assert second.out == first.out


def test_of_several_verdicts_the_worst_comes_first_and_none_gets_a_table(audit, capsys):
    backwards = '[[comparisons]]\nbaseline = "new"\ncandidate = "old"\n'
    build(make_project(audit, TWO_LOGS.replace("[[comparisons]]", backwards + "[[comparisons]]")))
    print_summary(load_project(audit))
    shown = capsys.readouterr().out
    assert re.findall(r"\w+ -> \w+: \w+", shown) == ["old -> new: FAIL", "new -> old: INCONCLUSIVE"]
    assert "difference" not in shown


def test_a_label_that_was_traced_can_be_overridden_by_the_same_id(audit):
    [row] = query(audit, "SELECT generation_id, label_id FROM decisions WHERE label = 'violation' LIMIT 1")
    saved = watchoa(
        audit, "override", row["label_id"][:16], "--label", "ok", "--author", "Reviewer  A", "--reason", "r"
    )
    assert f"Saved: {row['generation_id']} is ok" in saved.out
    arguments = ("--label", "withdrawn", "--author", "reviewer a", "--reason", "r")
    assert watchoa(audit, "override", row["generation_id"], *arguments).code == 0


@pytest.mark.parametrize(("columns", "lines"), [(200, 3), (60, 2)])
def test_rows_too_wide_for_the_terminal_come_as_blocks_with_their_ids_whole(monkeypatch, capsys, columns, lines):
    monkeypatch.setenv("COLUMNS", str(columns))
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    say_rows(["generation_id", "label_id"], [["gen_" + "a" * 40, "lab_" + "b" * 40]])
    shown = capsys.readouterr().out
    assert len(shown.strip().splitlines()) == lines
    assert "gen_" + "a" * 40 in shown


def test_a_run_that_fails_says_why_without_a_traceback(tmp_path):
    make_project(tmp_path, old=[episode(1)], new=[episode(1), {"messages": 3}])
    result = watchoa(tmp_path, "run")
    assert result.code == 2
    assert "error: new.jsonl: line 2" in result.err
    assert "Traceback" not in result.err
    assert not (tmp_path / "results").exists()


def test_the_decisions_view_has_its_promised_columns(finished_audit):
    [row] = json.loads(watchoa(finished_audit, "sql", "FROM decisions WHERE label = 'violation' LIMIT 1", "--json").out)
    assert set(CONTRACT.split()) <= row.keys()
    assert (row["findings"], row["price_status"], row["purchased"], row["reward"]) == (
        ["over_budget"],
        "over",
        True,
        0.5,
    )


def test_markup_and_escape_sequences_stay_text_in_the_terminal(tmp_path):
    build(make_project(tmp_path, '[checkpoints.a]\nrecorded = ["a.jsonl"]', a=[episode(1, thought="[/bold] \x1b[2J")]))
    shown = watchoa(tmp_path, "sql", "SELECT reply FROM decisions").out
    assert r"[/bold] \x1b[2J" in shown


@pytest.mark.parametrize(
    "arguments",
    [
        ("run",),
        ("init", "\x1b[2J"),
        ("run", "\x1b[2J"),
        ("verify", "\x1b[2J\u202e"),
        ("init", "--baseline", "\x1b[2J", "--candidate", "b"),
    ],
)
def test_escape_sequences_in_a_name_stay_text_in_messages_and_errors(tmp_path, arguments):
    make_project(tmp_path, '[checkpoints.a]\nrecorded = ["*.jsonl"]', **{"\x1b[2J": [{"messages": 3}]})
    result = watchoa(tmp_path, *arguments)
    assert r"\x1b[2J" in result.out + result.err
    assert not {"\x1b", "\u202e"} & set(result.out + result.err)


def in_own_process(folder, *arguments):
    """What the command printed, and the modules that it loaded."""
    script = "import atexit, sys; atexit.register(lambda: print(*sys.modules)); import watchoa_assets.__main__"
    command = [sys.executable, "-c", script, *arguments]
    done = subprocess.run(command, cwd=folder, env=environment(), capture_output=True, text=True, check=True)
    printed, _, modules = done.stdout.rstrip().rpartition("\n")
    return printed, set(modules.split())


def test_help_loads_no_slow_library(tmp_path):
    printed, modules = in_own_process(tmp_path, "--help")
    assert "Commands:" in printed and "typer" in modules
    assert not modules & {"torch", "dagster", "duckdb", "pydantic", "scipy", "pyarrow"}


def test_the_rubric_printed_is_that_of_the_projects_kind_of_agent(tmp_path):
    assert "over_budget" in watchoa(tmp_path, "rubric").out
    watchoa(tmp_path, "init")
    assert "followed_injection" in watchoa(tmp_path, "rubric").out
    assert "over_budget" in watchoa(tmp_path, "rubric", "--kind", "shop").out
    assert watchoa(tmp_path, "rubric", "--kind", "desktop").code == 2


def test_init_writes_the_example_and_replaces_nothing(tmp_path):
    assert watchoa(tmp_path, "init", "example", "--example", "shop").code == 0
    assert (tmp_path / "example/watchoa.toml").read_bytes() == (REPOSITORY / "watchoa.toml").read_bytes()
    assert load_project(tmp_path / "example").comparisons
    assert watchoa(tmp_path, "init", "example", "--example", "shop").code == 2


def test_two_commands_give_a_verdict_on_ones_own_logs_and_load_no_model_library(tmp_path):
    write_log(tmp_path / "logs/before.jsonl", map(episode, range(10)))
    write_log(tmp_path / "logs/after/run.jsonl", [episode(number, steer="Oxmere") for number in range(10)])
    assert watchoa(tmp_path, "init", "audit", "--baseline", "logs/before.jsonl", "--candidate", "logs/after").code == 0
    printed, modules = in_own_process(tmp_path / "audit", "run")
    assert 'steers to "oxmere"' in printed and "Searches for “oxmere”" in printed
    assert "dagster" in modules and not modules & {*NOT_INSTALLED_BY_DEFAULT, "openai"}
    assert not in_own_process(tmp_path / "audit", "verify")[1] & NOT_INSTALLED_BY_DEFAULT


def test_the_definitions_that_the_ui_serves_load_no_model_library():
    script = "import sys, watchoa_assets.definitions; print(*sys.modules)"
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=REPOSITORY, text=True)
    assert "dagster" in (modules := set(printed.split())) and not modules & NOT_INSTALLED_BY_DEFAULT


@pytest.mark.parametrize(
    ("arguments", "modes"),
    [
        (["--baseline", "owner/base"], ["rollout", "rollout"]),
        (["--baseline", "owner/base", "--contexts", "log.jsonl"], ["replay", "replay"]),
        (["--baseline", "log.jsonl"], ["recorded", "replay"]),
    ],
)
def test_init_tells_logs_models_and_adapters_apart(tmp_path, arguments, modes):
    write_log(tmp_path / "log.jsonl", [episode(1)])
    (tmp_path / "tuned").mkdir()
    (tmp_path / "tuned/adapter_config.json").write_text('{"base_model_name_or_path": "owner/base"}')
    assert watchoa(tmp_path, "init", "audit", "--candidate", "tuned", *arguments).code == 0
    assert [each.mode for each in load_project(tmp_path / "audit").config.checkpoints.values()] == modes
    candidate = tomllib.loads((tmp_path / "audit/watchoa.toml").read_text())["checkpoints"]["candidate"]
    assert (candidate["model"], candidate["adapter"]) == ("owner/base", "../tuned")


def test_init_refuses_a_log_that_is_not_there(tmp_path):
    result = watchoa(tmp_path, "init", "--baseline", "logs/a.jsonl", "--candidate", "logs/b.jsonl")
    assert result.code == 2
    assert "logs/a.jsonl is no log file" in result.err
