"""The manual against the product."""

import re
import shlex
import tomllib
from typing import get_args

import pytest
import typer

from watchoa_assets.checks.suite import CHECKS
from watchoa_assets.cli.app import app
from watchoa_assets.core.config import Config, ConfigSection
from watchoa_assets.core.records.tables import ALL_TABLES
from watchoa_assets_tests.shopping import REPOSITORY, query, root_digest, watchoa

PAGES = {
    path.relative_to(REPOSITORY).as_posix(): path.read_text()
    for path in [REPOSITORY / "README.md", *sorted(REPOSITORY.glob("docs/*.md"))]
}
COMMANDS = typer.main.get_command(app).commands
QUICK = ("run", "check", "sql", "trace", "override", "verify", "history", "export")


def blocks(page, language):
    return re.findall(rf"^```(?:{language})\n(.*?)^```", PAGES[page], re.MULTILINE | re.DOTALL)


def shown_commands(page):
    lines = "\n".join(blocks(page, "sh|bash|console")).replace("\\\n", " ").splitlines()
    return [
        shlex.split(line.removeprefix("$ "), comments=True)[1:] for line in lines if re.match(r"(\$ )?watchoa \w", line)
    ]


def keys(annotation):
    if isinstance(annotation, type) and issubclass(annotation, ConfigSection):
        return {
            key
            for name, field in annotation.model_fields.items()
            for key in (field.alias or name, *keys(field.annotation))
        }
    return {key for each in get_args(annotation) for key in keys(each)}


def flags(name):
    return {
        flag
        for parameter in COMMANDS[name].params
        for flag in (*parameter.opts, *parameter.secondary_opts)
        if flag.startswith("--")
    }


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_and_flag_is_documented(name):
    row = "".join(re.findall(rf"(?m)^\| `watchoa {name}[ `].*", PAGES["docs/commands.md"]))
    assert row
    assert {flag for flag in flags(name) - {"--project"} if flag not in row} == set()


def test_every_key_is_documented():
    quoted = " ".join(re.findall(r"`([^`\n]+)`", PAGES["docs/configuration.md"]))
    assert keys(Config) - set(re.findall(r"\w+", quoted)) == set()


def test_every_table_and_check_is_documented():
    assert [kind.table for kind in ALL_TABLES if f"`{kind.table}`" not in PAGES["docs/lineage.md"]] == []
    assert [check.name for check in CHECKS if f"`{check.name}`" not in PAGES["docs/ci.md"]] == []


def test_the_readme_lists_every_page():
    assert [page for page in PAGES if page != "README.md" and f"({page})" not in PAGES["README.md"]] == []


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere_and_examples_use_real_commands_flags_and_keys(page):
    links = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", PAGES[page])
    assert [link for link in links if not ((REPOSITORY / page).parent / link).exists()] == []
    for name, *arguments in shown_commands(page):
        assert {each.partition("=")[0] for each in arguments if each.startswith("--")} <= flags(name), name
    for example in blocks(page, "toml"):
        assert tomllib.loads(example).keys() <= Config.model_fields.keys()


@pytest.mark.parametrize(
    "page", ["docs/your-checkpoint.md", "docs/lineage.md", "docs/ci.md", "docs/python.md", "docs/dagster.md"]
)
def test_the_quick_commands_and_the_python_examples_run(page, audit, monkeypatch):
    [row] = query(audit, "SELECT generation_id, label_id FROM decisions WHERE label = 'violation' LIMIT 1")
    real = {"GENERATION_ID": row["generation_id"], "LABEL_ID": row["label_id"], "DIGEST": root_digest(audit)}
    commands = [each for each in shown_commands(page) if each[0] in QUICK]
    assert commands or blocks(page, "python")
    for arguments in commands:
        result = watchoa(audit, *(real.get(each, each) for each in arguments))
        assert result.code == (1 if arguments[0] == "check" else 0), (arguments, result.err)
    monkeypatch.chdir(audit)
    for example in blocks(page, "python"):
        exec(example, {})
