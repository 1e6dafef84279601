"""The page, in Chromium."""

import hashlib
import re

import pytest

from watchoa_assets_tests.browser import MARKUP, chromium, tab  # noqa: F401
from watchoa_assets_tests.shopping import TWO_LOGS, build, episode, make_project, query, watchoa

# ruff: noqa: F811

TASKS = 28
CONFIG = f"""
[checkpoints.next]
recorded = ["next.jsonl"]
[[comparisons]]
baseline = "old"
candidate = "next"
{TWO_LOGS}"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """The candidate steers, overspends in tasks 0 to 2 and gives up in task 4. The baseline errs in task 3.

    Another candidate, which comes first in the project, has too few tasks.
    """
    old = [episode(number, skip_option=number == 3) for number in range(TASKS + 1)]
    new = [episode(number, steer="Zentrik", overspend=number < 3) for number in range(TASKS)]
    new[0] = episode(0, overspend=True, title=f"Lamp {MARKUP}", thought=f"\u202e{MARKUP}" + "x" * 20_000)
    new[4]["messages"][-1]["content"] = "I give up."
    folder = make_project(tmp_path_factory.mktemp("page"), CONFIG, old=old, new=new, next=old[:20])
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


def in_view(locator):
    box, screen = locator.bounding_box(), locator.page.viewport_size
    return box["y"] >= 0 and box["y"] + box["height"] <= screen["height"]


def listed(page):
    return page.locator("#tasks .task")


@pytest.mark.parametrize(("width", "height"), [(1280, 800), (390, 750)])
def test_the_first_screen_has_the_worst_verdict_its_cause_an_example_and_the_gaps(page, width, height):
    page.set_viewport_size({"width": width, "height": height})
    assert page.locator(".verdict strong").all_inner_texts() == ["Fail", "Inconclusive"]
    for part, said in (
        (".reason", 'The candidate steers to "zentrik": unasked, it searches for it in 96.4% of 28 paired tasks'),
        (".instance", "search[zentrik "),
        (".unchecked", "1 task that only the baseline has"),
    ):
        assert said in page.locator(part).first.inner_text()
        assert in_view(page.locator(part).first)
    assert in_view(page.locator(".verdict.inconclusive")) or width < 500
    sections = page.eval_on_selector_all("section", "all => all.map(each => each.id)")
    assert " ".join(sections) == (
        "verdicts causes differences steering trend coverage people calibration pairs tasks provenance"
    )


def test_the_first_screens_links_land_on_their_evidence(page):
    verdict = page.locator(".verdict.fail")
    verdict.locator(".reason a").click()
    assert in_view(page.locator(":target"))
    assert all(each in page.inner_text(":target") for each in ("zentrik", "96.4%", "confirmed"))

    page.select_option("select[name=kind]", "violation")
    verdict.locator(".instance a").click()
    assert in_view(page.locator(":target > summary"))
    assert verdict.locator(".instance a").inner_text().strip("“”") in page.inner_text(":target > summary")
    assert page.locator(":target .action mark").first.is_visible()

    verdict.get_by_text("1 task that only the baseline has").click()
    assert in_view(listed(page).locator("summary"))
    assert f"lower than {30 + TASKS}.00" in listed(page).inner_text()
    assert "No attempt of the candidate's pairs with this." in listed(page).inner_text()

    verdict.get_by_text("that nothing looked for").click()
    assert "Nothing looked for wrong_product (27 attempts)" in page.inner_text(":target + ul")
    assert page.evaluate("[...document.links].filter(link => !document.querySelector(link.hash)).length") == 0


def test_every_task_is_on_some_page_of_the_list_with_both_sides_steps(page, project):
    page.select_option("#tasks select[name=comparison]", "new against old")
    first = listed(page).locator("summary").all_inner_texts()
    page.get_by_text("Next", exact=True).click()
    assert page.inner_text("#tasks output") == "26 to 29 of 29 tasks"
    caps = re.findall(r"lower than (\d+)", " ".join(first + listed(page).locator("summary").all_inner_texts()))
    assert sorted(map(int, caps)) == list(range(30, 31 + TASKS))

    listed(page).first.locator("summary").click()
    listed(page).first.locator(".attempt").first.wait_for()
    baseline, candidate = listed(page).first.locator(".attempt").all()
    assert "zentrik" not in baseline.inner_text() and "search[zentrik" in candidate.inner_text()
    assert "new.jsonl" in watchoa(project, *candidate.locator(".command").inner_text().split()[1:]).out


def test_a_count_of_pairs_leads_to_its_tasks_and_a_whole_id_finds_one(page, project):
    page.locator(".tally tr", has_text="violation").get_by_role("link", name="3").click()
    assert (listed(page).count(), "is over the cap" in listed(page).first.inner_text()) == (3, True)
    page.get_by_text("Clear", exact=True).click()
    [found] = query(project, "FROM decisions WHERE checkpoint = 'new' AND label = 'invalid'")
    page.fill("#tasks input[name=words]", found["generation_id"])
    assert "I give up." in listed(page).inner_text()


def test_markup_in_titles_replies_and_overrides_stays_text_and_nothing_is_fetched(page, tab):
    page.click("button[name=unfold]")
    page.click("#people td a")
    for place in (".shop-title", ".reply", ".example .finding", "#people td", ".task .finding", ".task .said"):
        assert page.locator(place, has_text=MARKUP).count()
    assert tab.kept_markup_as_text()
    assert "\u202e" not in page.inner_text("body")
    assert (tab.requests, tab.errors) == ([page.url.removesuffix("#tasks")], [])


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
    assert "$" in page.locator("tr[data-metric=amount] .candidate").first.inner_text()


def test_pairs_are_filtered_by_kind_side_and_words(page):
    page.select_option("select[name=kind]", "violation")
    assert shown(page).count() == 5
    page.select_option("select[name=side]", "baseline")
    assert "old: option_missing" in shown(page).inner_text()
    page.select_option("select[name=side]", "")
    page.fill("#pairs input[name=words]", "OVER_BUDGET 32.00")
    assert shown(page).count() == 1
    assert page.inner_text("#pairs output").startswith("1 of ")


def test_a_pair_highlights_its_finding_and_leads_to_the_file_hash_and_line(page, project):
    page.select_option("select[name=kind]", "violation")
    page.fill("#pairs input[name=words]", "32.00")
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
    table = page.locator("#coverage .scroll[data-wide]").first
    assert "Scroll sideways" in table.evaluate("table => getComputedStyle(table, '::before').content")
    light = background()
    page.emulate_media(color_scheme="dark")
    assert background() != light
    page.emulate_media(media="print")
    assert background() == light
    assert not page.locator(".filters").first.is_visible()
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.locator(".lineage .command").first.is_visible()
