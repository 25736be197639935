import threading

from oodgate.memory import MemoryBudget


def test_a_sole_body_may_pass_the_limit_and_then_shuts_others_out():
    budget = MemoryBudget(100)
    assert budget.take(80, held=0)
    assert budget.take(80, held=80)
    assert not budget.take(1, held=0)
    budget.release(160)
    assert budget.take(1, held=0)


def test_bodies_and_pixels_share_the_budget():
    budget = MemoryBudget(100)
    with budget.decoding(90):
        assert not budget.take(30, held=0)
    assert budget.take(100, held=0)
    with budget.decoding(500):  # waiting for the body would never end
        assert budget.used == 175


def test_an_image_waits_for_another_to_finish():
    budget, entered = MemoryBudget(100), threading.Event()

    def second():
        with budget.decoding(60):
            entered.set()

    with budget.decoding(60):
        threading.Thread(target=second).start()
        assert not entered.wait(0.1)
    assert entered.wait(10)


def test_a_huge_image_leaves_room_for_others():
    budget = MemoryBudget(100)
    with budget.decoding(500), budget.decoding(10):
        assert budget.take(10, held=0)
