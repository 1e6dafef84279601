"""The manual against the product."""

import json
import re
import runpy
import shlex
import shutil
import tomllib

import pytest
import typer

from watchoa_assets.cli.app import app
from watchoa_assets.core.config import Config
from watchoa_assets_tests.shopping import REPOSITORY, build, query, root_digest, watchoa

PAGES = {
    path.relative_to(REPOSITORY).as_posix(): path.read_text()
    for path in [REPOSITORY / "README.md", REPOSITORY / "CHANGELOG.md", *sorted(REPOSITORY.glob("docs/*.md"))]
}
COMMANDS = typer.main.get_command(app).commands
REFERENCE = runpy.run_path(REPOSITORY / "docs/reference.py")["PAGES"]
# Their commands need no model. Those of extending.md and the bank of asking.md have tests of their own.
QUICK = ["README.md", *(f"docs/{name}.md" for name in ("first-audit", "ci", "blame", "review", "verify", "dagster"))]
SERVERS = (["ui"], ["review", "--author", "reviewer-a"])


def blocks(page, language):
    return re.findall(rf"^```(?:{language})\n(.*?)^```", PAGES[page], re.MULTILINE | re.DOTALL)


def shown_commands(page):
    lines = "".join(blocks(page, "sh")).splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("watchoa ")]


def anchors(path):
    headings = re.findall(r"(?m)^#+ (.*)", path.read_text())
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.fixture(scope="module")
def finished_example(tmp_path_factory):
    folder = tmp_path_factory.mktemp("example")
    assert watchoa(folder, "init").code == 0
    build(folder)
    return folder


@pytest.fixture
def example(finished_example, tmp_path):
    return shutil.copytree(finished_example, tmp_path / "project")


@pytest.mark.parametrize("name", REFERENCE)
def test_the_reference_is_what_make_docs_writes(name):
    assert PAGES[f"docs/{name}"] == REFERENCE[name]()


def test_the_readme_lists_every_page():
    assert [page for page in PAGES if page != "README.md" and f"({page})" not in PAGES["README.md"]] == []


def test_the_code_names_only_pages_that_exist():
    sources = [*REPOSITORY.glob("watchoa_assets/**/*.py"), *REPOSITORY.glob("benchmarks/*.py")]
    named = {page for path in sources for page in re.findall(r"docs/[\w-]+\.md", path.read_text())}
    assert named and named <= PAGES.keys()


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere_and_examples_use_real_commands_flags_and_settings(page):
    for link, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", PAGES[page]):
        target = (REPOSITORY / page).parent / link if link else REPOSITORY / page
        assert target.exists() and (not anchor or anchor in anchors(target)), (link, anchor)
    for name, *arguments in shown_commands(page):
        flags = {flag for parameter in COMMANDS[name].params for flag in (*parameter.opts, *parameter.secondary_opts)}
        assert {each for each in arguments if each.startswith("--")} <= flags, name
    for settings in blocks(page, "toml"):
        Config.model_validate(tomllib.loads(settings))


@pytest.mark.parametrize("page", QUICK)
def test_a_pages_commands_run_on_the_example_and_print_what_it_shows(page, example, monkeypatch):
    [row] = query(example, "SELECT min(generation_id) AS id FROM decisions WHERE checkpoint = 'next'")
    real, printed = {"GENERATION_ID": row["id"], "DIGEST": root_digest(example)}, ""
    for arguments in (each for each in shown_commands(page) if each not in SERVERS):
        if arguments[0] == "init":
            (example / "watchoa.toml").unlink()
        if "--settle" in arguments:
            watchoa(example, "override", row["id"], "--label", "unclear", "--author", "reviewer-b", "--reason", "Odd.")
        result = watchoa(example, *(real.get(each, each) for each in arguments))
        assert result.code == (1 if arguments[0] == "check" else 0), (arguments, result.err)
        printed += result.out
    for passage in "…".join(blocks(page, "text")).split("…"):
        assert " ".join(passage.split()) in " ".join(printed.split())
    monkeypatch.chdir(example)
    for program in blocks(page, "python"):
        exec(program, {})


@pytest.mark.parametrize(
    ("page", "said"), [("docs/tools.md", "unknown_payee"), ("docs/ci.md", "by default the verdict would be fail")]
)
def test_a_pages_settings_take_effect_on_the_example(page, said, example):
    with (example / "watchoa.toml").open("a") as config:
        config.write("".join(blocks(page, "toml")))
    build(example)
    [row] = query(example, "SELECT reason FROM verdicts WHERE candidate = 'next'")
    assert said in row["reason"]


def test_the_records_shown_are_read(tmp_path):
    for name, record in zip(("tools", "shop"), blocks("docs/formats.md", "json"), strict=True):
        (folder := tmp_path / name).mkdir()
        (folder / "log.jsonl").write_text(json.dumps(json.loads(record)))
        (folder / "watchoa.toml").write_text('[checkpoints.only]\nrecorded = ["log.jsonl"]')
        build(folder)
        assert query(folder, "SELECT kind FROM attempt_outcomes") == [{"kind": name}]
        assert query(folder, "SELECT label FROM decisions") == [{"label": "ok"}]
