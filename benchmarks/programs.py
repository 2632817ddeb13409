"""Small nuclear-norm programs of every form, and CVXPY's optimum for them."""

import math
from typing import Any

import numpy as np

from rankfill.core.observations import Observations
from rankfill.experiments.planted import planted, uniform_pattern

FORMS = ("exact", "penalty", "noise")


def small_program(
    seed: int, form: str, weighted: bool, side: int = 40
) -> tuple[Observations, dict[str, Any]]:
    """Random entries, from far too few to plenty, and the options of `"nuclear"` for them."""
    generator = np.random.default_rng(seed)
    rows, columns = (int(size) for size in generator.integers(6, side + 1, 2))
    truth = planted(
        (rows, columns), int(generator.integers(1, 5)), generator, generator.choice([0, 0, 0.5, 1])
    )
    count = int(rows * columns * generator.uniform(0.15, 0.8))
    cells = uniform_pattern(truth.shape, count, generator)
    values = truth.measure(*cells)
    options: dict[str, Any] = {}
    if form != "exact":
        noise = values.std() * 10 ** generator.uniform(-2.5, -0.5)
        values = values + noise * generator.standard_normal(count)
        options[form] = noise if form == "noise" else noise * math.sqrt(count / min(truth.shape))
    if weighted:
        options["row_weights"] = generator.lognormal(0, 0.7, rows)
        options["column_weights"] = generator.lognormal(0, 0.7, columns)
    return Observations(*cells, values, truth.shape), options


def cvxpy_optimum(
    observations: Observations,
    *,
    penalty: float | None = None,
    noise: float | None = None,
    row_weights: Any = 1.0,
    column_weights: Any = 1.0,
    entry_weights: Any = 1.0,
) -> float:
    """The optimal objective, from a semidefinite program that shares no code with ours."""
    import cvxpy

    matrix = cvxpy.Variable(observations.shape)
    scales = np.outer(row_weights, column_weights) * np.ones(observations.shape)
    norm = cvxpy.normNuc(cvxpy.multiply(scales, matrix))
    misses = matrix[observations.rows, observations.columns] - observations.values
    misses = cvxpy.multiply(np.sqrt(entry_weights), misses)
    if penalty:
        objective, constraints = cvxpy.sum_squares(misses) / (2 * penalty) + norm, []
    elif noise:
        objective, constraints = norm, [cvxpy.norm(misses) <= noise * math.sqrt(len(observations))]
    else:
        objective, constraints = norm, [misses == 0]
    problem = cvxpy.Problem(cvxpy.Minimize(objective), constraints)
    return float(problem.solve(cvxpy.SCS, eps=1e-7, max_iters=500_000)) * (penalty or 1.0)


def dense_objective(
    observations: Observations, estimate: Any, options: dict[str, Any], entry_weights: Any = 1.0
) -> float:
    """The objective of a dense estimate, by a dense SVD."""
    scales = np.outer(options.get("row_weights", 1.0), options.get("column_weights", 1.0))
    norm = float(np.linalg.norm(scales * estimate, "nuc"))
    if not options.get("penalty"):
        return norm
    misses = estimate[observations.rows, observations.columns] - observations.values
    return float(np.sum(entry_weights * misses**2)) / 2 + options["penalty"] * norm
