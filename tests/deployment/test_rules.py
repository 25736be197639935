import re
from pathlib import Path

import numpy as np
import pytest
import yaml

from tests.deployment.promtool import RULES, Case
from tests.support import ROOT, succeed, tool

ALL = [rule for group in yaml.safe_load(RULES.read_text())["groups"] for rule in group["rules"]]
ALERTS = [rule for rule in ALL if "alert" in rule]


def test_each_alert_has_a_runbook_and_a_case_here():
    succeed("check", "rules", "--lint-fatal", RULES, command=[tool("promtool")])
    for rule in ALERTS:
        page, anchor = rule["annotations"]["runbook"].split("#")
        assert anchor == rule["alert"].lower()
        assert f"### {rule['alert']}\n" in (ROOT / page).read_text()
        name = rule["alert"].removeprefix("Oodgate")
        assert re.search(rf'firing\(\d+, .*"{name}["/]', Path(__file__).read_text())


def test_every_selector_names_the_job():
    for rule in ALL:
        selectors = re.findall(
            r"\b(?:oodgate[_:][\w:]+|up\b|ALERTS)(\{job=\"oodgate\")?", rule["expr"]
        )
        assert selectors
        assert all(selectors), rule


def test_a_high_rate_pages_and_ends_soon_after_the_cause():
    (case := Case(200)).images(600, case.phases(0.05, at_30=0.6, at_120=0.05))
    case.firing(30)
    case.firing(35, "OodRateHigh")
    case.firing(120, "OodRateHigh", "SourceOodRateHigh/cam")
    case.firing(200)
    case.verify()


@pytest.mark.parametrize(
    ("images", "ood", "held_out", "pages"),
    [
        (6000, 0.12, 180, False),  # a threshold from 180 images may be that far off
        (6000, 0.12, 2000, True),
        (6000, 0.08, 100_000, False),  # certain, but small
        (0.5, 1, 180, False),  # three bursts
        (1, 1, 180, True),
    ],
)
def test_the_page_allows_for_both_sample_sizes(images, ood, held_out, pages):
    (case := Case(55, held_out)).images(images, ood)
    case.ever_fired(*["OodRateHigh"] * pages)
    case.verify()


def test_replicas_add_up_and_a_restart_or_a_higher_tpr_pages_nobody():
    expected = np.where(np.arange(121) < 60, 0.2, 0.01)
    case = Case(120, 2000, expected)
    case.images(600, expected[1:], 0.5 / (1 - expected[1:]))
    restarted = 5.0 * (np.arange(121) % 50)
    case.gauge("oodgate_decisions_total", restarted, instance="b", source="s", decision="ood")
    case.ever_fired()
    case.verify()

    case = Case(20)
    for replica in "abcdef":
        case.images(1, 1, instance=replica)
    case.firing(20, "OodRateHigh")
    case.verify()


def test_one_source_far_above_its_own_rate_is_a_warning():
    case = Case(420)
    case.images(6000, source="big")
    case.images(60, 0.4, source="always-odd")
    case.images(6000, case.phases(0.002, at_360=0.03), source="still-low")
    case.images(6, case.phases(0.05, at_360=1), source="blocked")
    case.firing(360)
    case.firing(420, "SourceOodRateHigh/blocked")
    case.verify()


@pytest.mark.parametrize("low", [0.2, 0.85])
def test_a_shift_below_the_threshold_is_a_warning(low):
    (case := Case(200)).images(60, low=case.phases(0.6, at_120=low))
    case.firing(120)
    case.firing(200, "ScoresShifted")
    case.verify()


def test_a_silent_source_is_a_warning_until_it_is_back():
    case = Case(420)
    case.images(case.phases(5, at_180=0, at_400=5), source="stopped")
    case.images(case.phases(5, at_180=np.nan), source="lost-in-a-restart")
    case.images(np.where(np.arange(420) % 60 == 0, 300, 0), source="hourly")
    case.images(case.phases(0, at_100=5, at_130=0), source="trial")
    case.firing(205)
    case.firing(215, "SourceSilent/stopped", "SourceSilent/lost-in-a-restart")
    case.firing(400, "SourceSilent/stopped", "SourceSilent/lost-in-a-restart")
    case.firing(403, "SourceSilent/lost-in-a-restart")
    case.verify()


def test_a_source_that_stops_each_night_warns_on_the_first_only():
    case = Case(1700)
    case.images(case.phases(5, at_200=0, at_1300=5, at_1630=0))
    case.firing(240, "SourceSilent/cam")
    case.firing(1700)
    case.verify()


def test_a_frozen_source_is_a_warning():
    case = Case(80)
    case.images(60, changing=0.1, source="bursts")
    case.images(1, changing=case.phases(1, at_40=0), source="stuck")
    case.firing(65)
    case.firing(80, "SourceFrozen/stuck")
    case.verify()


@pytest.mark.parametrize("gone", [0, np.nan])
def test_down_pages_when_no_replica_is_left(gone):
    minutes = np.arange(21)
    case = Case(20, up=np.where(minutes < 5, 1, gone))
    case.gauge("up", np.where(minutes < 12, 1, gone), instance="b", model=None)
    case.firing(14)
    case.firing(16, "Down")
    case.verify()


def refusing(status, code, **labels):
    """Half of the requests: for one minute, and from minute 30 on."""
    case = Case(50)
    case.images(100)
    case.counter("requests_total", 100, status="200")
    each_minute = case.phases(1, at_10=10, at_11=1, at_30=100)
    case.counter("requests_total", each_minute, status=status, code=code, **labels)
    case.firing(15)
    case.firing(30)
    return case


def test_errors_and_overload_page_each_under_their_own_name():
    for status, code in [("503", "inference_failed"), ("500", None)]:
        (case := refusing(status, code)).firing(35, "ServerErrors")
        case.verify()
    for status, code in [("503", "overloaded"), ("499", "gave_up")]:
        (case := refusing(status, code)).firing(40, "Overloaded")
        case.verify()
    (case := refusing("413", "body_too_large")).firing(45, "InputErrors")
    case.verify()
    (case := refusing("401", "unauthorized", model=None)).firing(45, "InputErrors")
    case.verify()


def test_a_stray_client_or_an_overload_that_has_passed_pages_nobody():
    (case := Case(40)).images(600)
    case.counter("requests_total", 600, status="200")
    case.counter("requests_total", 20, status="404", code="unknown_model", model=None)
    burst = case.phases(0, at_10=5000, at_13=0)
    case.counter("requests_total", burst, status="503", code="overloaded")
    case.ever_fired()
    case.verify()


def test_a_device_that_fails_on_logged_requests_is_the_servers_error():
    (case := Case(30)).counter("requests_total", 10, status="200")
    case.counter("image_errors_total", 20, code="inference_failed", source="classifier")
    case.ever_fired("ServerErrors")
    case.verify()


def test_a_new_source_that_is_done_before_its_first_scrape_pages():
    case = Case(20)
    case.counter("verdicts_total", case.phases(0, at_10=500, at_11=0), decision="ood")
    case.firing(15, "OodRateHigh")
    case.verify()


def test_unreadable_images_page():
    (case := Case(40)).images(case.phases(60, at_20=0))
    case.counter("image_errors_total", case.phases(3, at_20=60), code="unreadable_image")
    case.firing(20)
    case.firing(35, "InputErrors")
    case.verify()


def test_a_failed_reload_differing_bundles_and_lost_lines_are_warnings():
    case, minutes = Case(100), np.arange(101)
    case.gauge("oodgate_reload_failed", np.isin(minutes, [2, *range(10, 20)]))
    case.gauge("oodgate_model_info", 1, id="old")
    case.gauge("oodgate_model_info", 1, id="old", instance="b")
    case.gauge(
        "oodgate_model_info", np.where(minutes // 20 == 2, 1, np.nan), id="new", instance="c"
    )
    case.counter("log_lines_dropped_total", case.phases(0, at_90=1), log="decisions", model=None)
    case.firing(2)
    case.firing(13, "ReloadFailed")
    case.firing(50)
    case.firing(56, "BundlesDiffer")
    case.firing(62)
    case.firing(92, "LogLinesLost")
    case.verify()
