"""The real rules on simulated traffic: 20 sources, bursts of ten, and a threshold drawn anew."""

import numpy as np
import pytest

from benchmarks.alerts import DAY, false_pages, minutes_to_page
from benchmarks.traffic import BURST, Traffic
from tests.deployment.promtool import Case

PAGE = 'count(oodgate:check:failed{check="rate"})'


def case_of(traffic):
    case = Case(len(traffic.bursts))
    for source, counts in enumerate(BURST * traffic.bursts.transpose(1, 2, 0)):
        for decision, own in zip(("in", "ood"), counts, strict=True):
            case.counter("decisions_total", own, source=f"s{source}", decision=decision)
    return case


def simulate(seed, images_a_minute, phases):
    return Traffic.simulate(np.random.default_rng(seed), images_a_minute, phases, step_seconds=60)


@pytest.mark.parametrize("images_a_minute", [1, 60, 6000])
def test_normal_traffic_is_quiet(images_a_minute):
    (case := case_of(simulate(0, images_a_minute, [(DAY // 2, None)]))).ever_fired()
    case.verify()
    random = np.random.default_rng(0)
    assert sum(false_pages(random, images_a_minute) for _ in range(15)) / 15 < 1


@pytest.mark.parametrize(("ood", "minutes"), [(0.5, 10), (0.25, 60)])
def test_a_rise_pages_in_time(ood, minutes):
    for seed in range(3):
        case = case_of(simulate(seed, 60, [(90, None), (minutes, ood)]))
        paging = 'count(ALERTS{severity="critical", alertstate="firing"})'
        case.expect(90, paging, {})
        case.expect(90 + minutes, paging, {"{}": 1})
        case.verify()
    random = np.random.default_rng(0)
    assert sum(minutes_to_page(random, 60, ood) <= minutes for _ in range(100)) >= 99


@pytest.mark.parametrize(("images_a_minute", "ood"), [(3, 0.7), (60, 0.22), (6000, 0.3)])
def test_the_simulations_model_of_the_rule_is_the_rule(images_a_minute, ood):
    traffic = simulate(1, images_a_minute, [(60, None), (120, ood), (240, None)])
    alarming, case = traffic.alarming(), case_of(traffic)
    assert 0 < alarming.sum() < len(alarming)
    # Prometheus 3 estimates a window from one sample fewer, so edges may move by a minute or two.
    for minute in range(12, len(alarming) - 2):
        if len(set(alarming[minute - 3 : minute + 2])) == 1:
            case.expect(minute, PAGE, {"{}": 1} if alarming[minute] else {})
    case.verify()
