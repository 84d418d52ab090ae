import time
from concurrent.futures import ThreadPoolExecutor

from specvigil.daemon.acquisition.compute_lock import Turns


def test_quick_models_take_turns(monkeypatch):
    monkeypatch.setattr("specvigil.daemon.acquisition.compute_lock.SLOW", 60)
    turns, inside, crowds = Turns(), [], []

    def calculate(number):
        with turns.take():
            inside.append(number)
            time.sleep(0.001)
            crowds.append(len(inside))
            inside.remove(number)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(calculate, range(40)))
    assert crowds == [1] * 40


def test_a_model_that_never_ends_holds_up_no_other():
    turns = Turns()

    def calculate():
        with turns.take():
            return "done"

    with ThreadPoolExecutor(1) as pool, turns.take():
        assert pool.submit(calculate).result(60) == "done"
    assert calculate() == "done"
