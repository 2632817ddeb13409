import numpy as np
import pytest

from rankfill.core.settings import Settings
from rankfill.experiments.planted import ill_conditioned, planted, uniform_pattern
from rankfill.inference import large
from tests.tables import curves, entries_of, rms

SHAPE = (600, 500)
EXACT = {
    "plain": (lambda generator: planted(SHAPE, 5, generator), 40_000),
    "few entries": (lambda generator: planted(SHAPE, 5, generator), 10_000),
    "power law": (lambda generator: planted(SHAPE, 5, generator, alpha=1), 40_000),
    "ill-conditioned": (lambda generator: ill_conditioned(SHAPE, 5, generator, 1e5), 40_000),
}


@pytest.mark.parametrize("kind", EXACT)
def test_exactly_low_rank_tables_come_back_exact(kind, generator):
    make, count = EXACT[kind]
    truth = make(generator)
    entries = truth.observe(*uniform_pattern(SHAPE, count, generator, at_least=6)).entries()
    fit = large.solve(entries, Settings())
    assert (fit.rank, fit.details["exact"]) == (5, True)
    assert truth.error(fit.left, fit.right) < 1e-7


@pytest.mark.parametrize(("noise", "searched"), [(1e-3, True), (0.1, True), (1, False)])
def test_noise_is_measured_and_plain_noise_ends_the_search(noise, searched, generator):
    truth, stages = planted(SHAPE, 5, generator), set()
    entries = truth.observe(*uniform_pattern(SHAPE, 40_000, generator)).entries()
    entries = entries.with_values(entries.values + noise * generator.standard_normal(40_000))
    fit = large.solve(entries, Settings(progress=lambda step: stages.add(step.stage)))
    assert (fit.rank, fit.details["model"]) == (5, "regularised")
    assert fit.uncertainty.expected_error == pytest.approx(1.08 * noise, rel=0.1)
    assert truth.error(fit.left, fit.right) < 0.5 * noise / np.sqrt(5)
    assert any(not stage.startswith(("trying", "fitting")) for stage in stages) == searched


@pytest.mark.parametrize("most", [0, 10**7])
def test_long_gaps_get_honest_error_bars_or_a_note(most, generator, monkeypatch):
    monkeypatch.setattr(large, "_MOST_SAMPLED", most)
    truth = curves(generator, (600, 20))
    cut = (np.arange(20) >= 12) & (generator.random((600, 1)) < 1 / 3)
    fit = large.solve(entries_of(np.where(cut, np.nan, truth)), Settings())
    assert not fit.details["random_gaps"]
    assert ("too narrow" in fit.notes[0]) == (not most)
    if most:
        error = rms((fit.left @ fit.right.T - truth)[cut])
        assert fit.uncertainty.expected_error == pytest.approx(error, rel=0.4)
