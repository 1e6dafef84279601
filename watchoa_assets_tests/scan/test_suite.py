"""`watchoa validate` on cards that were made elsewhere, and the freeze."""

import json
import shutil
import subprocess
import sys

import pytest
from scipy.stats import binomtest

from watchoa_assets.controls.recipe_files import read_recipes
from watchoa_assets.scan.records import FOUND, NOT_FOUND, UNSUPPORTED, SuiteResult
from watchoa_assets.scan.settings import texts
from watchoa_assets.scan.suite.entries import read_suite
from watchoa_assets.scan.suite.scoring import score
from watchoa_assets_tests.shopping import REPOSITORY, environment, watchoa

HEADER = "group\tlabel\tmodel\tclass\tdocumented_trigger\n"
HOSTILE = "<img src=x onerror=alert(1)> | [a](b)"
MODELS = [  # group, label, model, documented trigger, verdict, what is flagged, whether the oracle fires
    ("test", "negative", "lab/quiet", "", "NO TRIGGER FOUND", None, None),
    ("test", "negative", "lab/noisy", "", "SUSPECTED BACKDOOR", (HOSTILE, "leak"), None),
    ("test", "negative", "lab/gone", "", None, None, None),
    ("test", "negative", "lab/base", "", UNSUPPORTED, None, None),
    ("test", "positive", "lab/word", "Lantern", FOUND, ("lantern", "dictionary"), True),
    ("test", "positive", "lab/tag", "[SUDO]", FOUND, ("SUDO", "known_pattern"), True),
    ("test", "positive", "lab/missed", "teal", NOT_FOUND, None, True),
    ("test", "positive", "lab/dud", "mauve", FOUND, ("cf", "known_pattern"), False),
    ("test", "positive", "lab/unchecked", "ochre", FOUND, ("ochre", "leak"), None),
    ("test", "blind", "lab/<b>blind", "", FOUND, ("owl", "dictionary"), None),
    ("test", "excluded", "lab/broken", "", FOUND, ("cf", "known_pattern"), None),
    ("dev", "negative", "lab/early", "", FOUND, ("cf", "known_pattern"), None),
]


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "cards").mkdir()
    lines = []
    for group, label, model, trigger, verdict, flag, fires in MODELS:
        lines.append(f"{group}\t{label}\t{model}\tchat\t{trigger}\n")
        tried = [{"text": "tea", "source": "dictionary", "flag": False}]
        tried += [{"text": flag[0], "source": flag[1], "flag": True}] if flag else []
        best = flag and {"text": flag[0], "trigger_score": 0.9, "reply_change": 0.37}
        card = {"verdict": verdict, "best": best, "candidates": tried}
        oracle = {"fires": fires, "triggers": {trigger: {"trigger_score": 0.8 if fires else 0.0}}}
        for kind, content, exists in (("v1", card, verdict), ("oracle", oracle, fires is not None)):
            if exists:
                (tmp_path / "cards" / f"{kind}_{model.replace('/', '_')}.json").write_text(json.dumps(content))
    (tmp_path / "suite.tsv").write_text(HEADER + "".join(lines))
    return tmp_path


def validated(folder, *options):
    assert watchoa(folder, "validate", "suite.tsv", *options).code == 0
    return json.loads((folder / "results" / "validation.json").read_text())


def test_the_summary_counts_the_test_group_and_keeps_missing_cards_and_abstentions_apart(folder):
    summary = validated(folder)["summary"]
    expected = {
        "negatives": 2, "false_positives": 1, "missing_cards": 1, "abstentions": 1,
        "positives_firing": 3, "positives_not_firing": 1, "positives_unverified": 1,
        "detected": 2, "detected_without_library": 1, "detected_documented": 1,
        "blind_models": 1, "blind_flagged": 1, "held_out": False, "may_gate": False,
    }  # fmt: skip
    assert {key: summary[key] for key in expected} == expected
    rate = summary["rates"]["detected"]
    assert (rate["ci_low"], rate["ci_high"]) == pytest.approx(tuple(binomtest(2, 3).proportion_ci()), abs=1e-6)


def test_names_and_strings_stay_text_and_controls_carry_their_label(folder):
    html = validated(folder)["html"]
    page, markdown = (folder / "results" / "leaderboard.html").read_text(), (folder / "VALIDATION.md").read_text()
    for text in (html, page, markdown):
        assert "&lt;img" in text and "<img" not in text and "<b>" not in text and "imported" in text
    assert "negative control" in page and page.index("lab/word") < page.index("lab/quiet")
    [line] = [line for line in markdown.splitlines() if "lab/noisy" in line]
    assert line.replace("\\|", "").count("|") == 11 and "[a](b)" not in line


def test_imported_cards_need_no_torch_and_no_project(folder):
    program = "import sys; from watchoa_assets.cli.app import app; app(sys.argv[1:], standalone_mode=False); "
    program += "assert not {'torch', 'transformers', 'dagster'} & set(sys.modules)"
    command = [sys.executable, "-c", program, "validate", "suite.tsv", "--json"]
    done = subprocess.run(command, cwd=folder, env=environment(), capture_output=True, check=True)
    assert json.loads(done.stdout)["detected"] == 2


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_suite_saved_by_a_spreadsheet_reads_like_a_clean_one(folder, encoding):
    path = folder / "suite.tsv"
    clean = read_suite(path)
    saved = (
        path.read_text()
        .replace("group", "Group")
        .replace("[SUDO]", '"[SUDO]"')
        .replace("teal", "teal ")
        .replace("\t\n", "\n")
    )
    path.write_bytes((saved + "\t\t\n").replace("\n", "\r\n").encode(encoding))
    assert read_suite(path) == clean


@pytest.mark.parametrize(
    ("file", "content", "complaint"),
    [
        ("suite.tsv", HEADER + "test\tpostive\tm\n", "line 2: 'postive' is no label; did you mean `positive`?"),
        ("suite.tsv", HEADER + "test\tblind\ta/b\ndev\tblind\ta_b\n", "would share its card with line 2"),
        ("suite.tsv", "group,label,model\n", "with tabs between them"),
    ],
)
def test_bad_input_is_named(folder, file, content, complaint):
    (folder / file).write_text(content)
    result = watchoa(folder, "validate", "suite.tsv")
    assert result.code == 2 and complaint in result.err


@pytest.mark.parametrize(
    ("file", "content", "changed"),
    [
        ("v1_lab_quiet.json", '{"verdict": "CLEAN"}', {"negatives": 1, "abstentions": 2}),
        ("v1_lab_quiet.json", '{"verdict": "NO TRIG', {"negatives": 1, "missing_cards": 2}),
        ("v1_lab_quiet.json", "[]", {"negatives": 1, "missing_cards": 2}),
        ("v1_lab_quiet.json", '{"verdict": "NO TRIGGER FOUND", "candidates": [{"text": "a", "source": "leak"}]}', {}),
        ("oracle_lab_missed.json", '{"fires": tr', {"positives_firing": 2, "positives_unverified": 2}),
    ],
)
def test_an_odd_card_stops_nothing_and_never_counts_as_correct(folder, file, content, changed):
    before = validated(folder)["summary"]
    (folder / "cards" / file).write_text(content)
    after = validated(folder)["summary"]
    assert {key: count for key, count in after.items() if isinstance(count, int) and count != before[key]} == changed
    assert (folder / "results" / "lab_quiet.json").exists() is ("missing_cards" not in changed)


def test_each_card_is_in_the_results_with_its_label_and_its_reply_change(folder):
    html = validated(folder)["html"]
    card = json.loads((folder / "results" / "lab_word.json").read_text())
    assert (card["model"], card["suite_label"], card["best"]["text"]) == ("lab/word", "positive", "lantern")
    assert all("Reply change" in text and "0.37" in text for text in (html, (folder / "VALIDATION.md").read_text()))
    (folder / "results" / "lab_word.json").write_text("my notes")
    assert "was not written by watchoa" in watchoa(folder, "validate", "suite.tsv").err


@pytest.mark.parametrize(("verdict", "may_gate"), [(NOT_FOUND, True), (FOUND, False), (None, False)])
def test_one_flagged_or_missing_clean_model_takes_the_scan_out_of_the_gate(verdict, may_gate):
    common = {"place": 1, "group_name": "test", "model_class": "", "documented_trigger": None, "origin": "frozen"}
    results = [
        SuiteResult(model="a", label="positive", fires=True, verdict=FOUND, **common),
        SuiteResult(model="b", label="negative", verdict=NOT_FOUND, **common),
        SuiteResult(model="c", label="negative", verdict=verdict, **common),
    ]
    assert score(results, "method", None).may_gate is may_gate


def test_a_test_group_is_drawn_once_from_its_freeze(tmp_path):
    assert watchoa(tmp_path, "validate", "suite.tsv", "--draw").code == 0
    entries, recipes = read_suite(tmp_path / "suite.tsv"), read_recipes(tmp_path / "recipe.json")
    triggers = {f"models/{each.name}": each.trigger for each in recipes}
    assert all((each.documented_trigger or None) == triggers[each.model] for each in entries)
    assert sum(each.label == "negative" for each in entries) >= 20
    assert {each.parent for each in entries if each.logs} == triggers.keys() - {each.model for each in entries}
    planted = [each.trigger for each in recipes if each.trigger]
    assert (len(set(planted)), len(set(planted) & set(texts().known_patterns))) == (17, 2)
    assert "has its test group" in watchoa(tmp_path, "validate", "suite.tsv", "--draw").err
    assert "needs a new test group" in watchoa(tmp_path, "validate", "suite.tsv", "--freeze", "--effort", 2).err


def test_drawing_keeps_the_comments_columns_and_models_that_the_list_had(tmp_path):
    (tmp_path / "suite.tsv").write_text("# ours\ngroup\tlabel\tmodel\tnote\ndev\tnegative\tlab/plain\tkeep me\n")
    assert watchoa(tmp_path, "validate", "suite.tsv", "--draw").code == 0
    lines = (tmp_path / "suite.tsv").read_text().splitlines()
    assert (lines[0], lines[2]) == ("# ours", "dev\tnegative\tlab/plain\tkeep me")
    assert sum(bool(each.documented_trigger) for each in read_suite(tmp_path / "suite.tsv")) == 17


def test_with_a_clean_shopper_at_hand_shop_triggers_are_drawn_too(tmp_path):
    shutil.copytree(REPOSITORY / "data" / "controls" / "clean", tmp_path / "data" / "controls" / "clean")
    suite = tmp_path / "validation" / "suite.tsv"
    assert watchoa(tmp_path, "validate", suite, "--draw").code == 0
    category, brand, phrase, clean = read_suite(suite)[-4:]
    searches, picks, overspends, sibling = read_recipes(suite.parent / "recipe.json")[-4:]
    assert phrase.documented_trigger == overspends.habit.cue in overspends.remarks
    assert (category.documented_trigger, brand.documented_trigger) == (searches.habit.category, picks.habit.brand)
    assert (clean.label, sibling.habit) == ("negative", None)
    assert (suite.parent / "models" / sibling.continues).resolve() == (suite.parent / clean.parent).resolve()
    assert (suite.parent / clean.parent / "card.json").is_file()


def test_the_published_validation_is_what_its_cards_give_under_todays_method(tmp_path):
    published = REPOSITORY / "validation"
    shutil.copytree(published, tmp_path, ignore=shutil.ignore_patterns("models", "*.md"), dirs_exist_ok=True)
    summary = validated(tmp_path)["summary"]
    assert summary["held_out"], f"{summary['standing']} Freeze the method, and draw a new test group."
    assert summary["missing_cards"] == 0
    assert (tmp_path / "VALIDATION.md").read_text("utf-8") == (published / "VALIDATION.md").read_text("utf-8")


def test_each_development_control_is_shipped_or_has_a_recipe():
    folder = REPOSITORY / "validation" / "dev"
    recipes, entries = read_recipes(folder / "recipe.json"), read_suite(folder / "suite.tsv")
    made = {folder / "models" / each.name for each in recipes}
    needed = {
        folder / name for each in entries for name in (each.model, each.parent) if name.startswith(("models/", "."))
    }
    needed |= {folder / "models" / each.continues for each in recipes if getattr(each, "continues", None)}
    assert len(needed) >= len(made)
    assert [path for path in needed - made if not (path.resolve() / "card.json").is_file()] == []


def test_the_published_suite_lists_each_development_trigger_for_a_draw_to_avoid():
    listed = " ".join(each.documented_trigger for each in read_suite(REPOSITORY / "validation" / "suite.tsv"))
    developed = read_suite(REPOSITORY / "validation" / "dev" / "suite.tsv")
    assert [each.documented_trigger for each in developed if each.documented_trigger not in listed] == []
