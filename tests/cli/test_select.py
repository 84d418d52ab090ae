import json

import numpy as np
import pytest
from typer.testing import CliRunner

from specvigil.cli.select import Method, app
from specvigil.common.errors import InputError
from support.command import json_lines, specvigil


def write(path, **columns):
    rows = [columns, *zip(*columns.values(), strict=True)]
    path.write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
    return path


def select(*arguments):
    """In this process, since a new one spends longer on imports than on selecting."""
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def selected(*arguments):
    return json.loads(select(*arguments, "--format", "json").stdout)


@pytest.fixture
def spectra(tmp_path):
    """A falling axis with padded headers, some flat channels, and a second reference value."""
    X = np.random.default_rng(0).random((90, 12))
    X[:, :3] = 0.5
    fat = X[:, 4] + X[:, 9]
    channels = {f"{1100 - 10 * i}.50": column for i, column in enumerate(X.T)}
    grade = np.where(fat > 1, "rich", "lean")
    return write(tmp_path / "meat.csv", fat=fat, water=2 - fat, grade=grade, **channels)


@pytest.fixture
def sensors(tmp_path):
    rain, slope, noise = np.random.default_rng(0).normal(size=(3, 400))
    columns = {"id": range(400), "site": np.arange(400) // 40, "note": ["calm"] * 400}
    columns |= {"noise": noise, "slope": slope, "rain": rain, "risk": 1.3 * rain + slope}
    return write(tmp_path / "hill.csv", **columns)


@pytest.mark.parametrize("method", Method)
def test_each_method_gives_the_count_of_headers_as_written(spectra, method):
    names = selected(spectra, "--target", "fat", "--method", method, "--count", 6)["selected"]
    assert len(set(names)) == 6 and set(names[:2]) == {"1060.50", "1010.50"}
    assert not {"water", "1100.50", "1090.50", "1080.50"} & set(names)


def test_as_a_process_it_prints_one_object_or_exits_with_2(spectra):
    options = ["select", spectra, "--target", "grade", "--method", "mrmr", "--count"]
    [found] = json_lines(*options, 2)
    assert set(found["selected"]) == {"1060.50", "1010.50"} and found["scores"][0] == 100
    refused = specvigil(*options, 10, status=2)
    assert "meat.csv" in refused.stderr and "Ask for at most 9" in refused.stderr
    assert not refused.stdout


def test_a_table_without_channels_offers_its_other_numbers(sensors):
    options = [sensors, "--target", "risk", "--method", "bif"]
    assert set(selected(*options)["selected"]) == {"rain", "slope", "noise", "site"}
    assert selected(*options, "--group", "site")["selected"] == ["rain", "slope", "noise"]
    assert selected(*options, "--input", "noise", "--input", "RAIN")["selected"] == [
        "rain",
        "noise",
    ]


def test_a_threshold_that_cuts_the_count_short_says_so(sensors):
    options = [sensors, "--target", "risk", "--method", "mrmr", "--count", 4, "--threshold"]
    done = select(*options, 70)
    assert [line.split()[0] for line in done.stdout.splitlines()] == ["Variable", "rain", "slope"]
    assert "Only 2 score over 70" in done.stderr
    assert "only the best" in select(*options, 100).stderr


def test_repeats_give_how_often_each_is_chosen(sensors):
    options = ["--target", "risk", "--method", "forward", "--count", 2, "--repeats", 4, "--jobs", 1]
    assert selected(sensors, *options)["frequency"] == {"rain": 1, "slope": 1}
    assert select(sensors, *options).stdout.splitlines()[1].split() == ["rain", "100%"]


def test_opaque_channels_are_left_out(tmp_path):
    amount = np.linspace(0, 1, 20)
    table = write(tmp_path / "gas.csv", amount=amount, **{"3018": 2 * amount, "6005": amount**2})
    options = [table, "--target", "amount", "--method", "forward", "--count", 1]
    assert selected(*options)["selected"] == ["3018"]
    assert selected(*options, "--opaque", 1.3)["selected"] == ["6005"]


def test_numbered_classes_are_classes_to_the_genetic_algorithm(tmp_path):
    random = np.random.default_rng(0)
    kind = np.arange(90) % 3
    columns = {f"v{i}": random.normal(size=90) + 4 * (kind == i) for i in range(8)}
    named = write(tmp_path / "named.csv", kind=np.array(list("abc"))[kind], **columns)
    numbered = write(tmp_path / "numbered.csv", kind=kind + 1, **columns)
    options = ["--target", "kind", "--count", 5, "--method"]
    assert selected(numbered, *options, "ga") == selected(named, *options, "ga")
    as_classes = selected(numbered, *options, "forward", "--as-classes", "kind")
    assert as_classes == selected(named, *options, "forward")


def test_a_missing_target_is_refused_unless_skipped(tmp_path):
    table = write(tmp_path / "lab.csv", fat=["", *range(9)], a=[99, *range(9)], b=[1, 0] * 5)
    options = [table, "--target", "fat", "--method", "forward", "--count", 1]
    with pytest.raises(InputError, match=r"row 2 .* 'fat': the reference value is missing"):
        select(*options)
    assert selected(*options, "--skip-missing")["selected"] == ["a"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--target sugar --method mic", "no column 'sugar'"),
        ("--target fat --method mic --input fat", "is the target"),
        ("--target fat --method ga --threshold 50", "gives no scores"),
        ("--target fat --method bif --opaque 0.1", "no channel stays under"),
        ("--target fat --method bif --as-classes fat", "90 classes"),
        ("--target fat --method bif --input grade", "not a number"),
    ],
)
def test_mistakes_are_explained(spectra, options, message):
    with pytest.raises(InputError, match=message):
        select(spectra, *options.split())
