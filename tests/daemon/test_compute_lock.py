import time
from concurrent.futures import ThreadPoolExecutor

from specvigil.daemon.acquisition.compute_lock import ComputeLock


def test_quick_models_take_turns(monkeypatch):
    monkeypatch.setattr("specvigil.daemon.acquisition.compute_lock.SLOW", 60)
    lock, inside, crowds = ComputeLock(), [], []

    def calculate(number):
        with lock.hold():
            inside.append(number)
            time.sleep(0.001)
            crowds.append(len(inside))
            inside.remove(number)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(calculate, range(40)))
    assert crowds == [1] * 40


def test_a_model_that_never_ends_holds_up_no_other():
    lock = ComputeLock()

    def calculate():
        with lock.hold():
            return "done"

    with ThreadPoolExecutor(1) as pool, lock.hold():
        assert pool.submit(calculate).result(60) == "done"
    assert calculate() == "done"
