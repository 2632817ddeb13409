"""The GPU back end's cutting of rows. `test_passes` and the conformance suite cover the rest."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import rankfill as rf
from rankfill.kernels import cuda
from rankfill.kernels.cuda import grid, segments
from tests.kernels import twins

SIMULATED = "NUMBA_ENABLE_CUDASIM"


def test_segments_and_batches_agree_with_the_processor(gpu, generator, monkeypatch):
    monkeypatch.setattr(segments, "LENGTH", 4)
    monkeypatch.setattr(segments, "ROOM", 30)
    if SIMULATED in os.environ:
        monkeypatch.setattr(grid, "THREADS", 2)
        monkeypatch.setattr(grid, "LEAST_BLOCKS", 1)
    here, _, _ = twins.random_entries(generator, (5, 11), 0.5, weighted=True)
    there = gpu(here.pattern, here.values, here.weights)
    left, right = generator.random((5, 5)), generator.random((11, 5))
    terms = dict.fromkeys(["shift", "noise", "ridges"], left) | {"row_weights": left[:, 0]}
    terms |= dict.fromkeys(["offsets", "column_weights"], right[:, 0])

    def results(entries):
        return [
            entries.solve_rows(right, 1.0, **terms),
            entries.inverse_grams(right, 1.0),
            *entries.normal_equations(right),
            *entries.product_pass(left, right, right, 0.5, right[:, 1]),
        ]

    for actual, expected in zip(results(there), results(here), strict=True):
        np.testing.assert_allclose(actual, expected, atol=1e-10)


@pytest.mark.skipif(cuda.available(), reason="there is a GPU")
class TestWithoutGpu:
    def test_the_kernels_in_numbas_simulator(self):
        command = [sys.executable, "-m", "pytest", "-q", "-k", "segments_and", __file__]
        root, simulated = Path(__file__).parents[2], os.environ | {SIMULATED: "1"}
        result = subprocess.run(command, cwd=root, env=simulated, capture_output=True, text=True)
        assert "1 passed" in result.stdout, result.stdout

    def test_asking_for_one_says_what_is_needed(self):
        with pytest.raises(rf.InputError, match="NVIDIA GPU"):
            rf.complete(np.eye(3), device="cuda")
