import os

import pytest
from distributed import LocalCluster

from specvigil.analysis.fitting import parallel
from specvigil.analysis.fitting.parallel import run_all, workers
from specvigil.analysis.training import train
from specvigil.common.errors import InputError
from support.mixtures import mixtures


def version():
    return train(mixtures(), ["sugar", "salt"], "gas").version


@pytest.fixture(scope="module")
def alone():
    with workers(1):
        assert run_all([os.getpid]) == [os.getpid()]
        return version()


def test_long_work_moves_to_other_processes_with_the_same_result(alone, monkeypatch):
    monkeypatch.setattr(parallel, "WORTH_STARTING_WORKERS", 0)
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "2")
    assert version() == alone
    with workers(2):
        assert os.getpid() not in run_all([os.getpid] * 2)
        assert version() == alone
        with pytest.raises(InputError, match="step peaks of the recipe peak-tree cannot be fitted"):
            train(mixtures().take(range(20)), ["grade"], "peak-tree")


def test_a_dask_cluster_gives_the_same_model(alone):
    cluster = LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    )  # fmt: skip
    with cluster, workers(scheduler=cluster.scheduler_address):
        assert os.getpid() not in run_all([os.getpid] * 2)
        assert version() == alone


def test_progress_counts_to_the_end():
    calls = []
    assert run_all([int, str, float], lambda *counts: calls.append(counts)) == [0, "", 0.0]
    assert calls[-1][0] == calls[-1][1]
