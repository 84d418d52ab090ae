import numpy as np
import pytest

from specvigil.analysis.verdict.fit_space import space_of_spectra, validated


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("rows", "channels", "bands"), [(30, 256, 2), (80, 61, 2), (80, 256, 6)])
def test_sound_spectra_of_few_constituents_are_seldom_doubted(rows, channels, bands, seed):
    random, axis = np.random.default_rng(seed), np.linspace(0, 1, channels)
    pure = np.exp(-(((axis - random.uniform(0.1, 0.9, (bands, 1))) / 0.1) ** 2))

    def mixtures(count):
        noise = random.normal(0, 1e-3, (count, channels))
        return random.uniform(0, 1, (count, bands)) @ pure + noise

    fold = np.arange(rows) % 5
    folds = [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(5)]
    space = validated(space_of_spectra, mixtures(rows), folds).space
    assert len(space.loadings) <= bands
    fresh = mixtures(300).astype(np.float32)
    assert np.mean(np.max(space.place(fresh).statistics, axis=1) > 1) < 0.07
