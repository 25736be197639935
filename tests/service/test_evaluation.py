import pytest
from hypothesis import given
from hypothesis import strategies as st

from oodgate.evaluation import Scored, report

SCORES = st.lists(st.integers(0, 20), min_size=1, max_size=30)


def test_figures_of_a_worked_example():
    found = report(Scored(range(1, 101)), {"x": Scored(range(81, 181))}, threshold=90)
    assert found.in_distribution.false_alarm_rate == 0.10
    assert found.ood["x"].auroc == pytest.approx(0.98)
    assert found.ood["x"].detection_rate == 0.90
    assert found.ood["x"].ood_accepted_at_95_in == 0.15  # 81 to 95


def test_the_two_kinds_of_fpr95_differ():
    figures = report(Scored(range(1, 101)), {"x": Scored([50] * 10 + [200] * 90)}, 0).ood["x"]
    assert (figures.ood_accepted_at_95_in, figures.in_rejected_at_95_ood) == (0.10, 0.51)


def test_large_scores_keep_their_order():
    figures = report(Scored([1e9, 1e9 + 1]), {"x": Scored([1e9 + 2])}, 0).ood["x"]
    assert (figures.auroc, figures.aupr) == (1, 1)


@given(SCORES, SCORES)
def test_auroc_is_the_share_of_pairs_in_order(known, unknown):
    pairs = [(out > inside) + (out == inside) / 2 for inside in known for out in unknown]
    auroc = report(Scored(known), {"x": Scored(unknown)}, 0).ood["x"].auroc
    assert auroc == pytest.approx(sum(pairs) / len(pairs))
