import numpy as np
import pytest
from scipy import stats

from memory_adapters.bench.statistics import auc, mcnemar, mean, share


@pytest.mark.parametrize(("yes", "no"), [(0, 9), (7, 3), (40, 0)])
def test_share_has_wilsons_interval(yes, no):
    expected = stats.binomtest(yes, yes + no).proportion_ci(method="wilson")
    assert share([True] * yes + [False] * no)[2:] == pytest.approx(tuple(expected), abs=1e-6)


def test_the_interval_of_a_mean_is_near_students_and_repeats():
    values = np.random.default_rng(1).choice([0, 0.5, 1], 400).tolist()
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert mean(values)[2:] == pytest.approx(tuple(expected), abs=0.005)
    assert mean(values) == mean(values)


def test_values_all_alike_claim_no_interval():
    assert mean([1.0, 1.0]) == (1.0, 2, None, None)


@pytest.mark.parametrize(("wins", "losses"), [(9, 2), (2, 9), (5, 5), (700, 600)])
def test_mcnemar_counts_only_disagreements(wins, losses):
    first = [True] * wins + [False] * losses + [True, False]
    second = [False] * wins + [True] * losses + [True, False]
    assert mcnemar(first, second) == pytest.approx(stats.binomtest(wins, wins + losses).pvalue)


def test_systems_that_always_agree_do_not_differ():
    assert mcnemar([True, False], [True, False]) == 1


def test_auc_counts_ties_as_halves():
    positives, negatives = [0.9, 0.5, 0.5, 0.1], [0.5, 0.2, 0.0]
    expected = stats.mannwhitneyu(positives, negatives).statistic / 12
    assert auc(positives, negatives).value == pytest.approx(expected)
