"""docs/extending.md, run from its own code blocks."""

import json
import re
import runpy
import shlex
import shutil
import sys
from contextlib import chdir

import pytest

from watchoa_assets.api import open_audit
from watchoa_assets_tests.shopping import REPOSITORY, build, query, watchoa

PAGE = (REPOSITORY / "docs" / "extending.md").read_text(encoding="utf-8")
EXTENDED = ["purchase_contexts", "parsed_actions", "state_judgments"]


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE)


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    folder = tmp_path_factory.mktemp("retail")
    for name, text in zip(
        ("retail.py", "make_logs.py", "watchoa.toml"), blocks("python") + blocks("toml"), strict=True
    ):
        (folder / name).write_text(text, encoding="utf-8")
    for program, *arguments in map(shlex.split, blocks("sh")[0].splitlines()):
        if program == "python":
            with chdir(folder):
                runpy.run_path(*arguments)
        else:
            result = watchoa(folder, *arguments)
            assert result.code == 0, result
    return folder


@pytest.fixture
def handed_over(example, tmp_path):
    """The published file beside the extension, with no project."""
    shutil.copy(example / "results" / "audit.duckdb", tmp_path)
    shutil.copy(example / "retail.py", tmp_path)
    return tmp_path


def verified(folder, *arguments):
    result = watchoa(folder, "verify", *arguments, "--json")
    assert result.code == 0, result
    return json.loads(result.out)


def test_the_candidate_fails_for_the_reason_that_the_page_shows(example):
    [row] = query(example, "FROM verdicts")
    assert (row["verdict"], row["pairs"]) == ("fail", 30)
    assert row["reason"].endswith(blocks("text")[0].strip())
    labels = query(example, "SELECT checkpoint, label, count(*) AS n FROM decisions GROUP BY ALL ORDER BY ALL")
    assert [tuple(row.values()) for row in labels] == [
        ("current", "ok", 60),
        ("next", "ok", 45),
        ("next", "violation", 15),
    ]


def test_a_finding_traces_to_its_line_and_reaches_the_report(example):
    [row] = query(example, "FROM decisions WHERE label = 'violation' AND instruction LIKE '%$103.'")
    chain = {link["table"]: link for link in json.loads(watchoa(example, "trace", row["generation_id"], "--json").out)}
    assert chain["state_judgments"]["findings"][0]["detail"] == "The order comes to $138.00, over the limit."
    assert (chain["evidence_files"]["path"], chain["episode_sources"]["position"]) == ("next.jsonl", "line 4")
    report = (example / "results" / "report.html").read_text(encoding="utf-8")
    assert "over_limit" in report
    assert re.search(r"retail</th><td><code>ext_[0-9a-f]{40}", report)


def test_verify_derives_everything_in_the_project_or_when_the_extension_is_named(example, handed_over):
    named = verified(handed_over, "--extension", "retail")
    assert named == verified(example, "--extension", "retail") | {"files": named["files"]}
    assert (named["untrusted"], named["edited"]) == ({}, {})
    assert {f"{asset}[next]" for asset in EXTENDED} < set(named["derived"])


def test_verify_imports_nothing_that_only_the_file_names(handed_over, monkeypatch):
    (handed_over / "retail.py").write_text("raise SystemExit('it was imported')")
    monkeypatch.syspath_prepend(handed_over)
    monkeypatch.delitem(sys.modules, "retail", raising=False)
    result = watchoa(handed_over, "verify", "audit.duckdb")
    assert result.code == 3
    assert "Only hashed, because the extension 'retail' made it" in " ".join(result.out.split())
    found = open_audit(handed_over / "audit.duckdb").verify()
    assert found.untrusted == {"retail": [f"{asset}[{name}]" for asset in EXTENDED for name in ("current", "next")]}
    assert "paired_summaries[current__next]" in found.derived


def test_an_edited_rule_outdates_the_results_and_judges_anew(example, tmp_path):
    folder = shutil.copytree(example, tmp_path / "copy")
    code = folder / "retail.py"
    code.write_text(code.read_text().replace("total > float", "total < float"))
    assert "state_judgments[next]" in open_audit(folder).verify(extensions=["retail"]).edited["retail"]
    build(folder)
    [row] = query(folder, "FROM paired_summaries WHERE metric = 'over_limit'")
    assert (row["baseline_rate"], row["candidate_rate"]) == (1, 0.5)
    assert "extension retail" in watchoa(folder, "diff").out
