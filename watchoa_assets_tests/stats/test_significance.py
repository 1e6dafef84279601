import math
from collections import Counter
from itertools import combinations, product

import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.multitest import multipletests

from watchoa_assets.stats import multiplicity, significance
from watchoa_assets.stats.significance import fisher_test, p_value, sign_test
from watchoa_assets.stats.tables import Tally, moments
from watchoa_assets_tests.stats.simulation import tables


@pytest.mark.parametrize(("rose", "fell"), [(0, 0), (1, 0), (6, 0), (5, 5), (3, 11), (39, 0), (5100, 4900)])
def test_one_attempt_a_task_gives_exact_mcnemar(rose, fell):
    table = +Counter({Tally(0, 1, 1, 1): rose, Tally(1, 1, 0, 1): fell, Tally(1, 1, 1, 1): 7})
    assert p_value(table) == pytest.approx(mcnemar([[7, rose], [fell, 0]], exact=True).pvalue, rel=1e-7)


@pytest.mark.parametrize("repeats", [3, 4, 7])
def test_equal_repeats_give_scipys_sign_flip_test(repeats):
    for table in tables(3, 10, 0.3, 0.5, repeats=(repeats, repeats)):
        differences = [tally.candidate - tally.baseline for tally in table.elements()]
        expected = stats.permutation_test([differences], np.sum, permutation_type="samples").pvalue
        assert p_value(table) == pytest.approx(expected, rel=1e-7)


def test_unequal_repeats_match_dealing_out_every_tasks_attempts_by_hand():
    tallies = [Tally(0, 1, 1, 4)] * 4 + [Tally(0, 1, 2, 4)] * 2
    deals = [
        [(t.candidate - kept) / 4 - kept for (kept,) in combinations([1] * t.candidate + [0] * (5 - t.candidate), 1)]
        for t in tallies
    ]
    sums = [sum(deal) for deal in product(*deals)]
    assert p_value(Counter(tallies)) == pytest.approx(2 * np.mean(np.array(sums) >= 2))


def test_the_normal_curve_takes_over_close_to_the_exact_test(monkeypatch):
    table = Counter({Tally(0, 2, 1, 2): 75, Tally(1, 2, 0, 2): 55, Tally(0, 2, 2, 2): 20, Tally(2, 2, 0, 2): 10})
    approximate = p_value(table)
    monkeypatch.setattr(significance, "EXACT_UP_TO", 1000)
    assert approximate == pytest.approx(significance._two_sided(table, deal=False), rel=0.05)


@pytest.mark.parametrize("repeats", [(1, 1), (3, 3), (1, 10), (10, 1), (2, 5)])
@pytest.mark.parametrize(("tasks", "rate", "spread"), [(20, 0.05, False), (20, 0.3, True), (200, 0.01, False)])
def test_equal_rates_seldom_show_a_significant_rise(repeats, tasks, rate, spread):
    drawn = tables(300, tasks, rate, rate, repeats=repeats, spread=spread)
    assert sum(moments(table).total > 0 and p_value(table) < 0.05 for table in drawn) <= 0.05 * 300


def test_the_correction_is_holms_when_every_test_could_be_significant():
    p_values = [0.04, 0.001, 0.3, 0.012, 0.012, 0.9]
    adjusted = multiplicity.adjust({at: multiplicity.Test(p, 0.0) for at, p in enumerate(p_values)}, 0.05)
    assert [adjusted[at] for at in range(6)] == pytest.approx(multipletests(p_values, method="holm")[1])


def test_tests_that_could_never_be_significant_cost_nothing_and_are_never_rejected():
    tests = {at: multiplicity.Test(1 / 32, 1 / 32) for at in range(500)} | {"real": multiplicity.Test(0.004, 0.004)}
    adjusted = multiplicity.adjust(tests, 0.05)
    assert adjusted.pop("real") == 0.004
    assert min(adjusted.values()) > 0.05


def test_a_small_sign_test_is_exact_to_the_last_bit():
    for more, fewer in ((11, 2), (9, 0), (6, 5), (8, 3)):
        exact = sum(math.comb(more + fewer, count) for count in range(fewer + 1)) / 2 ** (more + fewer)
        assert sign_test(more, fewer) == exact


@pytest.mark.parametrize(
    "table", [(5, 5, 0, 5), (0, 4, 3, 9), (40, 300, 25, 700), (0, 0, 2, 6), (900, 4000, 700, 4000)]
)
def test_fishers_test_is_scipys(table):
    from scipy.stats import fisher_exact

    hits, size, other_hits, other_size = table
    expected = fisher_exact([[hits, size - hits], [other_hits, other_size - other_hits]], "greater").pvalue
    assert fisher_test(*table) == pytest.approx(expected, rel=1e-5)
