"""No sample may be judged by a model that has seen it."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from specvigil.analysis.recipe import Recipe
from specvigil.analysis.summary import summary
from specvigil.analysis.training import train
from specvigil.analysis.training.plan import plan
from specvigil.analysis.training.replicates import sample_numbers
from specvigil.analysis.training.request import Request
from specvigil.common.errors import InputError
from support.mixtures import column, metrics, mixtures, readings

NOISE = np.random.default_rng(0).normal(size=30)
BY_TIME = Recipe(split="chronological", holdout=0.2, regression=[{"step": "pls"}])


def measured_again(rows):
    """These rows twice, with a target that only memory can predict."""
    table = column(mixtures(30), noise=NOISE, sample=range(30)).take([*range(30), *rows])
    table.y[30:] += np.random.default_rng(1).normal(0, 1e-6, table.y[30:].shape)
    return table


def renamed(table):
    return replace(table, ids=[f"scan{row}" for row in range(len(table))])


def weighed_again(table):
    return column(table, noise=table.numbers("noise") + 1e-3 * np.arange(len(table)))


@pytest.mark.parametrize(
    ("table", "group"),
    [
        (weighed_again(renamed(column(mixtures(30), noise=NOISE).take([*range(30)] * 2))), None),
        (measured_again(range(18)), None),
        (renamed(measured_again(range(30))), None),
        (weighed_again(renamed(measured_again(range(30)))), "sample"),
    ],
    ids=["copies", "repeated ids", "repeated amounts", "a named group"],
)
def test_replicates_cannot_flatter_the_error(table, group):
    assert metrics(table, "noise", "pls", group=group)["cv"]["r2"] < 0.1


def test_replicates_that_nothing_marks_would_flatter_it():
    table = weighed_again(renamed(measured_again(range(30))))
    assert metrics(table, "noise", "pls")["cv"]["r2"] > 0.5


def test_ids_that_name_points_or_classes_are_not_replicates():
    table = mixtures()
    for ids in (["north"] * 60, table.columns["grade"]):
        found = plan(
            replace(table, ids=ids), Recipe(classification=[{"step": "svc"}]), Request(["grade"])
        )
        assert len(set(found.samples.groups)) == 60


def test_copied_readings_are_kin_and_counts_that_agree_are_not():
    def groups(rain):
        table = readings(rain=[*rain] * 2, move=[*rain[::-1]] * 2)
        found = plan(table, Recipe(regression=[{"step": "mlr"}]), Request(["move"], ["rain"]))
        return len(set(found.samples.groups))

    assert (groups(NOISE), groups(range(30))) == (30, 60)


def test_test_samples_take_no_part_in_the_fit():
    table = column(mixtures(), batch=np.arange(60) // 3)
    found = metrics(table, "sugar", "pls", test=table.take(range(48, 60)))
    clean = metrics(table.take(range(48)), "sugar", "pls", test=table.take(range(48, 60)))
    assert found == clean | {"withheld": table.ids[48:]}
    assert "left out 12 that are also test samples: s48, " in summary({"sugar": found})

    others = column(mixtures(4, seed=1), batch=[0, 70, 71, 72])
    assert metrics(table, "sugar", "pls", test=others, group="batch")["withheld"] == table.ids[:3]
    with pytest.raises(InputError, match=r"60 of 60 training rows.*Test on other samples"):
        train(table, ["sugar"], "pls", test=table)


def test_a_split_by_time_keeps_a_group_on_one_side():
    found = plan(
        column(mixtures(), run=np.arange(60) // 7), BY_TIME, Request(["sugar"], group="run")
    )
    groups = found.samples.groups
    assert not set(groups) & set(found.test.groups)
    assert not any(set(groups[earlier]) & set(groups[later]) for earlier, later in found.folds)
    with pytest.raises(InputError, match="share their group"):
        plan(column(mixtures(), run=np.arange(60) % 7), BY_TIME, Request(["sugar"], group="run"))


def test_two_spectra_many_times_are_too_few():
    with pytest.raises(InputError, match="2 different rows can train"):
        train(mixtures().take([0, 1] * 10), ["sugar"], "pls")


@given(st.lists(st.tuples(*[st.none() | st.integers(0, 9)] * 2), min_size=1, max_size=30))
def test_rows_that_share_a_mark_share_a_family(rows):
    numbers = sample_numbers(*zip(*rows, strict=True))
    for row, number in zip(rows, numbers, strict=True):
        kin = [any(a == b and a is not None for a, b in zip(row, o, strict=True)) for o in rows]
        assert (numbers[kin] == number).all()
        assert any(kin) or np.sum(numbers == number) == 1
