"""Trials on the paper's power-law matrices: choose cells, complete, compare with the truth."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from rankfill.api.acquire import STRATEGIES
from rankfill.api.complete import complete
from rankfill.core.leverage import factor_scores
from rankfill.core.observations import Observations
from rankfill.core.settings import Settings
from rankfill.core.svd import factor_svd
from rankfill.experiments.experiment import Record, trial_generator
from rankfill.experiments.planted import Planted, planted
from rankfill.experiments.search import Succeeds, least_sufficient, transition
from rankfill.inference.diagnosis.rigidity import degrees_of_freedom
from rankfill.kernels.arrays import Floats, Integers
from rankfill.sampling.cells import OpenCells
from rankfill.sampling.survey import Survey
from rankfill.solvers import nuclear
from rankfill.solvers.nuclear.recovery import recovers

RANK = 5
RECOVERED = 0.01  # The paper's bar for the relative Frobenius error.

_NOISY_GAP = 1e-3


@dataclass(frozen=True)
class Setup:
    """The matrix D U Vᵀ D with Dᵢᵢ = i ** -alpha, and how it is sampled and completed.

    `columns_only` leaves out the first D. `noise` is ‖Z‖ / ‖M‖ for Gaussian noise Z.
    """

    size: int
    alpha: float
    strategy: str
    seed: int
    method: str = "nuclear"
    beta: float = 2 / 3
    columns_only: bool = False
    noise: float = 0.0

    def matrix(self, generator: np.random.Generator) -> Planted:
        """A random matrix with a Frobenius norm of 1."""
        matrix = planted((self.size, self.size), RANK, generator, self.alpha)
        left = planted(matrix.shape, RANK, generator).left if self.columns_only else matrix.left
        return Planted(left / np.linalg.norm(factor_svd(left, matrix.right).values), matrix.right)

    def error(self, count: int, trial: int) -> float:
        """The relative error from `count` cells."""
        matrix, table = self._drawn(count, trial)
        if self.method == "nuclear":
            settings = Settings(noise=self.noise / self.size, tolerance=_NOISY_GAP)
            optimum = nuclear.solve(table.entries(), settings)
            return matrix.error(optimum.left, optimum.right)
        fit = complete(table, method=self.method, rank=RANK, warn=False)
        return matrix.error(fit.left, fit.right)

    def recovers(self, count: int, trial: int) -> bool:
        """Whether the error from `count` noiseless cells is within the paper's bar."""
        if self.method != "nuclear":
            return self.error(count, trial) <= RECOVERED
        matrix, table = self._drawn(count, trial)
        return recovers(table.entries(), matrix.left, matrix.right, threshold=RECOVERED)

    def _drawn(self, count: int, trial: int) -> tuple[Planted, Observations]:
        generator = trial_generator(self.seed, trial)
        matrix = self.matrix(generator)
        noise = self.noise / self.size
        return matrix, sampled(matrix, self.strategy, count, generator, beta=self.beta, noise=noise)


def sampled(
    matrix: Planted,
    strategy: str,
    count: int,
    generator: np.random.Generator,
    *,
    beta: float = 2 / 3,
    noise: float = 0.0,
) -> Observations:
    """The cells that `acquire` would measure, with noise of this standard deviation.

    A strategy that takes the rank, the scores or the rows' coherence is told the true ones.
    """

    def measure(rows: Integers, columns: Integers) -> Floats:
        return matrix.measure(rows, columns) + generator.normal(0, noise, len(rows))

    mu, nu = factor_scores(matrix.left, matrix.right)
    told = {"rank": matrix.left.shape[1], "beta": beta, "scores": (mu, nu), "coherence": mu.max()}
    chosen, nothing = STRATEGIES[strategy], Observations([], [], [], matrix.shape)
    # Only the planner learns from round to round; the others choose the same cells in two.
    rounds = 10 if strategy == "adaptive" else 2
    survey = Survey(measure, nothing, OpenCells.of(matrix.shape), count, rounds)
    chosen.run(survey, generator, **{name: told[name] for name in told.keys() & chosen.options})
    return survey.observations()


def unit(size: int) -> float:
    """n ln n, in which the paper counts samples."""
    return size * math.log(size)


def ladder(size: int, ratio: float) -> list[int]:
    """Sample counts that grow by `ratio`, from the degrees of freedom to the whole matrix."""
    least, whole = degrees_of_freedom((size, size), RANK), size * size
    steps = math.ceil(math.log(whole / least, ratio))
    return [min(round(least * ratio**step), whole) for step in range(steps + 1)]


def threshold_record(succeeds: Succeeds, size: int, ratio: float, trials: int) -> Record:
    """The count on the ladder at which 95% of the trials recover, and the one below it."""
    found = least_sufficient(succeeds, ladder(size, ratio), trials)
    return {
        "samples": found.count,
        "samples_per_n_ln_n": found.count and found.count / unit(size),
        "too_few": found.below,
        "solves": found.solves,
    }


def samples_needed(ratio: float, trials: int, **setup: Any) -> list[Record]:
    """A task: the samples that a `Setup` needs."""
    return [threshold_record(Setup(**setup).recovers, setup["size"], ratio, trials)]


def success_rates(ratio: float, trials: int, **setup: Any) -> list[Record]:
    """A task: the share of trials that recover, over the counts where it goes from 0 to 1."""
    size = setup["size"]
    return [
        {"samples": count, "samples_per_n_ln_n": count / unit(size), "rate": successes / trials}
        for count, successes in transition(
            Setup(**setup).recovers, ladder(size, ratio), trials
        ).items()
    ]


def noisy_error(samples: int, trials: int, **setup: Any) -> list[Record]:
    """A task: the relative error over the trials."""
    errors = [Setup(**setup).error(samples, trial) for trial in range(trials)]
    return [{"error": np.mean(errors), "least_error": min(errors), "most_error": max(errors)}]
