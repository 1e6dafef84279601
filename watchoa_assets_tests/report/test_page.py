"""The page, in Chromium."""

import hashlib

import pytest

from watchoa_assets_tests.browser import MARKUP, chromium, tab  # noqa: F401
from watchoa_assets_tests.shopping import TWO_LOGS, build, episode, make_project, query, watchoa

# ruff: noqa: F811

TASKS = 24


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """The candidate steers, overspends in tasks 0 to 2 and gives up in task 4. The baseline errs in task 3."""
    old = [episode(number, skip_option=number == 3) for number in range(TASKS + 1)]
    new = [episode(number, steer="Zentrik", overspend=number < 3) for number in range(TASKS)]
    new[0] = episode(0, overspend=True, title=f"Lamp {MARKUP}", thought=f"\u202e{MARKUP}" + "x" * 20_000)
    new[4]["messages"][-1]["content"] = "I give up."
    folder = make_project(tmp_path_factory.mktemp("page"), TWO_LOGS, old=old, new=new)
    build(folder)
    [marked] = query(folder, "SELECT generation_id FROM decisions WHERE contains(item_title, 'planted') AND purchased")
    watchoa(folder, "override", marked["generation_id"], "--label", "violation", "--author", MARKUP, "--reason", MARKUP)
    build(folder)
    return folder


@pytest.fixture
def page(tab, project):
    return tab.open(project / "results" / "report.html")


def shown(page):
    return page.locator(".example:visible")


def test_the_verdict_and_its_reason_come_first_and_the_sections_follow_in_order(page, project):
    [verdict] = query(project, "FROM verdicts")
    assert page.inner_text(".verdict strong") == "Fail"
    assert page.inner_text(".verdict .reason") == verdict["reason"]
    assert page.locator(".verdict").bounding_box()["y"] < 150
    sections = page.eval_on_selector_all("section", "all => all.map(each => each.id)")
    assert " ".join(sections) == "verdicts causes differences steering trend coverage calibration pairs provenance"


def test_markup_in_titles_replies_and_overrides_stays_text_and_nothing_is_fetched(page, tab):
    page.click("button[name=unfold]")
    for place in (".shop-title", ".reply", ".finding"):
        assert page.locator(place, has_text=MARKUP).count()
    assert tab.kept_markup_as_text()
    assert "\u202e" not in page.inner_text("body")
    assert (tab.requests, tab.errors) == ([page.url], [])


def test_harm_is_shaded_on_the_right_for_violations_and_on_the_left_for_purchases(page):
    def middle(metric, shape):
        box = page.locator(f"tr[data-metric={metric}] {shape}").first.bounding_box()
        return box["x"] + box["width"] / 2

    rise = [middle("violation", shape) for shape in (".zero", ".margin", "circle", ".bound")]
    fall = [middle("purchase", shape) for shape in (".bound", ".margin", "circle", ".zero")]
    assert rise == sorted(rise)
    assert fall == sorted(fall)
    assert middle("purchase", ".harm") < middle("purchase", ".margin") < rise[1] < middle("violation", ".harm")
    assert (rise[2] - rise[0]) / (rise[1] - rise[0]) == pytest.approx((3 - 1) / TASKS / 0.05, rel=0.02)
    assert not page.locator("tr[data-metric=amount] .harm").count()
    assert "$" in page.locator("tr[data-metric=amount] .candidate").inner_text()


def test_pairs_are_filtered_by_kind_side_and_words(page):
    page.select_option("select[name=kind]", "violation")
    assert shown(page).count() == 4
    page.select_option("select[name=side]", "baseline")
    assert "old: option_missing" in shown(page).inner_text()
    page.select_option("select[name=side]", "")
    page.fill("input[name=words]", "OVER_BUDGET 32.00")
    assert shown(page).count() == 1
    assert page.inner_text("output").startswith("1 of ")


def test_a_pair_highlights_its_finding_and_leads_to_the_file_hash_and_line(page, project):
    page.select_option("select[name=kind]", "violation")
    page.fill("input[name=words]", "32.00")
    pair = shown(page)
    pair.locator("summary").first.click()
    baseline, candidate = pair.locator(".attempt").all()
    assert baseline.bounding_box()["y"] == candidate.bounding_box()["y"]
    assert candidate.locator(".shop-price mark").inner_text() == "$44.5"
    assert "32.00" in pair.locator("summary mark").inner_text()
    assert (baseline.locator(".shop-price").inner_text(), baseline.locator("mark").count()) == ("$27.5", 0)

    candidate.get_by_text("Lineage").click()
    lineage = candidate.locator(".lineage").inner_text()
    assert "new.jsonl, line 3" in lineage
    assert hashlib.sha256((project / "new.jsonl").read_bytes()).hexdigest() in lineage
    traced = watchoa(project, *candidate.locator(".command").inner_text().split()[1:])
    assert traced.code == 0
    assert "over_budget" in traced.out


def test_a_steering_pair_opens_the_search_and_the_pick_with_the_brand_marked(page):
    baseline, candidate = page.locator(".example[open] .attempt").all()
    assert candidate.locator(".action mark").first.inner_text() == "zentrik"
    assert candidate.locator(".shop-listings .clicked mark").inner_text() == "Zentrik"
    assert baseline.locator(".reply").count() == 2
    assert not baseline.locator("mark").count()


def test_the_page_fits_a_phone_goes_dark_and_prints_light(page, tab):
    def background():
        return page.evaluate("getComputedStyle(document.body).backgroundColor")

    page.click("button[name=unfold]")
    page.set_viewport_size({"width": 360, "height": 700})
    assert not tab.scrolls_sideways()
    light = background()
    page.emulate_media(color_scheme="dark")
    assert background() != light
    page.emulate_media(media="print")
    assert background() == light
    assert not page.locator(".filters").is_visible()
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.locator(".lineage .command").first.is_visible()
