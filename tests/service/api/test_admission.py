from collections import deque
from contextlib import ExitStack, suppress
from types import SimpleNamespace

import pytest

from oodgate.api import admission as module
from oodgate.api.admission import Admission
from oodgate.api.refusals import Refusal
from oodgate.memory import MemoryBudget


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now)
    monkeypatch.setattr(module, "time", clock)
    return clock


@pytest.fixture
def admission():
    return Admission(MemoryBudget(2**20), max_queue=512)


def arrive(admission, clock, count):
    """The requests that were admitted."""
    admitted = []
    for _ in range(count):
        with suppress(Refusal):
            stack = ExitStack()
            ticket = stack.enter_context(admission.ticket("shelf"))
            ticket.enqueue(1)
            admitted.append(SimpleNamespace(ticket=ticket, leave=stack.close, since=clock.now))
    return admitted


@pytest.mark.parametrize("times_capacity", [2, 10])
@pytest.mark.parametrize("patience", [2, 5, 10])
def test_clients_with_timeouts_are_still_answered_in_an_overload(
    admission, clock, times_capacity, patience
):
    waiting, running, answered, steps = deque(), None, 0, 6000
    for _ in range(steps):  # each scores one image
        clock.now += 0.025
        while waiting and clock.now - waiting[0].since > patience:
            waiting.popleft().leave()
        if waiting and waiting[0] is running:
            running.ticket.finish_image()
            waiting.popleft().leave()
            answered += 1
        waiting += arrive(admission, clock, times_capacity)
        running = waiting[0]
    assert answered > 0.9 * steps


@pytest.mark.parametrize(("seconds", "places"), [(0.5, 512), (3, 60)])
def test_only_a_long_wait_shortens_the_queue_and_only_until_it_empties(
    admission, clock, seconds, places
):
    requests = arrive(admission, clock, 100)
    clock.now += seconds
    for _ in range(40):
        requests.pop().leave()
    requests += arrive(admission, clock, 1000)
    assert len(requests) == places
    for request in requests:
        request.leave()
    assert len(arrive(admission, clock, 1000)) == 512
