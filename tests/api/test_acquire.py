import dataclasses

import numpy as np
import pandas as pd
import pytest

import rankfill as rf
from rankfill.api.acquire import STRATEGIES
from rankfill.experiments.planted import planted

SHAPE = (30, 24)
TRUTH = planted(SHAPE, 2, np.random.default_rng(1), alpha=0.2)
MATRIX = TRUTH.left @ TRUTH.right.T
# Most of these tests are about what is asked, so their final fit is cut short.
BRIEF = {"method": "least-squares", "max_iterations": 2, "warn": False}

every_strategy = pytest.mark.parametrize("strategy", STRATEGIES)


class Instrument:
    def __init__(self, matrix=MATRIX, error=None, after=None):
        self.matrix, self.error, self.after = matrix, error, after
        self.counts, self.calls = np.zeros(matrix.shape, int), 0

    def __call__(self, rows, columns):
        if self.calls == self.after:
            self.after = None
            raise self.error
        assert len(rows)
        self.calls += 1
        np.add.at(self.counts, (rows, columns), 1)
        return self.matrix[rows, columns]


def run(instrument, budget, strategy, shape=SHAPE, **options):
    if strategy == "leveraged":
        options["scores"] = rf.leverage_scores(np.nan_to_num(instrument.matrix), 2)
    return rf.acquire(instrument, shape, budget, strategy=strategy, **{"rank": 2} | options)


@every_strategy
def test_each_strategy_recovers_within_its_budget_and_rounds(strategy):
    instrument = Instrument()
    fit = run(instrument, 520, strategy, rounds=4)
    assert TRUTH.error(fit.left, fit.right) < 1e-4
    assert instrument.counts.max() == 1
    assert instrument.counts.sum() == len(fit.observations) == 520
    assert instrument.calls <= 4
    assert fit.method == ("auto" if strategy in ("adaptive", "uniform") else "nuclear")
    assert fit.summary()["details"]["acquire_stop"] == "budget spent"


@every_strategy
def test_only_allowed_and_unknown_cells_are_asked_until_none_is_left(strategy, generator):
    allowed, known, forbidden = (generator.random(SHAPE) < share for share in (0.5, 0.2, 0.1))
    instrument = Instrument()
    fit = run(
        instrument,
        10_000,
        strategy,
        allowed=allowed,
        forbidden=np.argwhere(forbidden),
        known=np.where(known, MATRIX, np.nan),
        **BRIEF,
    )
    assert (instrument.counts == allowed & ~known & ~forbidden).all()
    assert len(fit.observations) == instrument.counts.sum() + known.sum()
    assert fit.summary()["details"]["acquire_stop"] == "nothing left"


@every_strategy
def test_failures_count_against_the_budget_and_are_not_repeated(strategy, generator):
    broken = generator.random(SHAPE) < 0.3
    instrument = Instrument(np.where(broken, np.nan, MATRIX))
    fit = run(instrument, 300, strategy, rounds=3, **BRIEF)
    failed = instrument.counts[broken].sum()
    assert instrument.counts.sum() == 300
    assert len(fit.observations) == 300 - failed
    assert fit.summary()["details"]["cells_failed"] == failed > 0
    run(instrument, 300, strategy, rounds=3, known=fit.observations, **BRIEF)
    assert (instrument.counts.sum(), instrument.counts.max()) == (600, 1)


@dataclasses.dataclass(frozen=True)
class FrozenError(Exception):
    code: int


@every_strategy
@pytest.mark.parametrize("error", [KeyboardInterrupt, OSError, lambda: FrozenError(3)])
def test_an_exception_carries_what_was_paid_for(strategy, error):
    instrument = Instrument(error=error(), after=2)
    with pytest.raises(type(instrument.error)) as caught:
        run(instrument, 400, strategy, rounds=4, **BRIEF)
    kept = caught.value.observations
    assert caught.value is instrument.error
    assert len(kept) == instrument.counts.sum() > 0
    assert (kept.values == MATRIX[kept.rows, kept.columns]).all()
    fit = run(instrument, 400 - len(kept), strategy, rounds=2, known=kept, **BRIEF)
    assert (len(fit.observations), instrument.counts.max()) == (400, 1)


def test_an_interrupted_final_fit_loses_nothing():
    def interrupt(_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt) as caught:
        run(Instrument(), 300, "two-phase", progress=interrupt)
    assert len(caught.value.observations) == 300


@every_strategy
def test_the_seed_settles_the_cells(strategy):
    first, again, other = instruments = [Instrument() for _ in range(3)]
    for instrument, seed in zip(instruments, (4, 4, 5), strict=True):
        run(instrument, 200, strategy, rounds=2, seed=seed, **BRIEF)
    assert (first.counts == again.counts).all()
    assert (first.counts != other.counts).any()


@every_strategy
def test_a_mirrored_pair_is_measured_once(strategy):
    instrument = Instrument(TRUTH.left @ TRUTH.left.T)
    run(instrument, 250, strategy, shape=(30, 30), rounds=3, symmetric=True, **BRIEF)
    assert instrument.counts.sum() == 250
    assert np.triu(instrument.counts + instrument.counts.T, 1).max() == 1


@every_strategy
@pytest.mark.parametrize(("matrix", "budget"), [(MATRIX, 1), (MATRIX, 7.9), (0 * MATRIX, 100)])
def test_tiny_budgets_and_zero_tables(strategy, matrix, budget):
    instrument = Instrument(matrix)
    run(instrument, budget, strategy, **BRIEF)
    assert instrument.counts.sum() == int(budget)


def test_labels_replicates_and_type_come_from_the_known_cells():
    frame = pd.DataFrame(np.nan, index=[f"r{i}" for i in range(30)], columns=range(100, 124))
    filled = run(Instrument(), 500, "uniform", known=frame).filled()
    pd.testing.assert_frame_equal(filled, frame.fillna(0) + MATRIX, atol=1e-5)
    known = rf.Observations([0, 0], [0, 0], [4.0, 6.0], SHAPE)
    table = run(Instrument(), 50, "uniform", known=known, **BRIEF).observations
    assert (table.values[0], table.counts[0]) == (5, 2)


def test_measure_may_change_its_arguments_and_reuse_its_buffer():
    buffer = np.empty(50)

    def measure(rows, columns):
        buffer[:] = MATRIX[rows, columns]
        rows[:] = 0
        return buffer

    table = rf.acquire(measure, SHAPE, 500, strategy="uniform", rank=2, **BRIEF).observations
    assert (table.values == MATRIX[table.rows, table.columns]).all()


@pytest.mark.parametrize(
    ("answer", "cause", "kept"),
    [
        (None, "returned None", 0),
        ([1.0, 2.0], r"shape \(2,\)", 0),
        (["a", "b", "c"], "real numbers", 0),
        ([1.0, np.inf, 2.0], "infinite value at row", 2),
        ([None, np.nan, None], "every measurement failed", 0),
    ],
)
def test_a_bad_answer_is_refused_by_cause(answer, cause, kept):
    with pytest.raises(rf.InputError, match=cause) as caught:
        rf.acquire(lambda *_: answer, SHAPE, 3, strategy="uniform", rounds=1)
    assert len(caught.value.observations) == kept


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"strategy": "best"}, "no strategy"),
        ({"method": "best"}, "no method"),
        ({"strategy": "two-phase"}, "needs rank"),
        ({"strategy": "leveraged"}, "needs scores"),
        ({"strategy": "leveraged", "scores": (np.ones(24), np.ones(30))}, "30 and 24 numbers"),
        ({"strategy": "leveraged", "scores": (-np.ones(30), np.ones(24))}, "not negative"),
        ({"strategy": "l1", "rank": 2, "beta": 1.5}, "from 0 to 1"),
        ({"strategy": "l2", "rank": 2, "rounds": 1}, "two phases"),
        ({"strategy": "rows-first", "rank": 2, "coherence": 0.5}, "at least 1"),
        ({"strategy": "uniform", "beta": 0.5}, "does not take beta"),
        ({"strategy": "uniform", "penalty": 1.0}, "does not take penalty"),
        ({"tolerence": 0.1}, "did you mean tolerance"),
        ({"rank": 25}, "from 1 to 24"),
        ({"rounds": 0}, "rounds"),
        ({"budget": -1}, "budget"),
        ({"budget": 0}, "none was asked"),
        ({"symmetric": True}, "square"),
        ({"known": np.ones((3, 3))}, "3 by 3"),
        ({"allowed": np.ones((3, 3), bool)}, "allowed"),
    ],
)
def test_bad_options_are_refused_before_anything_is_measured(options, cause):
    instrument = Instrument()
    with pytest.raises(rf.InputError, match=cause):
        rf.acquire(instrument, SHAPE, **{"budget": 100} | options)
    assert not instrument.calls


def test_the_planners_options_and_audit_pass_through(generator):
    instrument = Instrument(MATRIX + 0.01 * generator.standard_normal(SHAPE))
    prices = np.linspace(0.5, 2, SHAPE[0])
    details = run(instrument, 400.5, "adaptive", row_costs=prices, **BRIEF).summary()["details"]
    assert details["spent"] == pytest.approx(prices @ instrument.counts.sum(axis=1))
    assert 390 < details["spent"] <= 400.5
    assert details["audited_error"] > 0


def test_blank_cells_are_warned_of_once():
    allowed = np.ones(SHAPE, bool)
    allowed[3] = False
    with pytest.warns(rf.RankfillWarning, match="blank") as caught:
        run(Instrument(), 500, "uniform", allowed=allowed)
    assert [warning.filename for warning in caught] == [__file__]
