import numpy as np
import pandas as pd
import pytest

import rankfill as rf


@pytest.fixture
def table(generator):
    full = generator.standard_normal((12, 2)) @ generator.standard_normal((2, 9))
    full += 0.1 * generator.standard_normal(full.shape)
    return np.where(generator.random(full.shape) < 0.5, full, np.nan)


@pytest.fixture
def frame(table):
    return pd.DataFrame(table, [f"m{k}" for k in range(12)], list("abcdefghi"))


def cells(found):
    return list(zip(*(side.tolist() for side in found), strict=True))


def random_case(generator):
    """A table, options for it, the cells that those leave open, and what each costs."""
    symmetric = bool(generator.random() < 0.3)
    height = generator.choice([1, 2, 5, 12])
    shape = height, height if symmetric else generator.choice([1, 4, 9])
    values = np.outer(*(generator.standard_normal(side) for side in shape))
    values = generator.choice([values, 0 * values, np.exp(5 * values), 1e150 * values, values > 0])
    table = np.where(generator.random(shape) < generator.choice([0, 0.1, 0.5, 1]), values, np.nan)
    masks, prices = generator.random((3, *shape)), np.ones(shape)
    choices = {
        "allowed": masks[0] < 0.6,
        "forbidden": masks[1] < 0.2,
        "pending": masks[2] < 0.2,
        "costs": generator.choice([0, 0.5, 9, np.inf], shape),
        "row_costs": generator.random(height),
        "budget": generator.choice([0.0, 1.0, 5.0, 20.0]),
        "target_rows": [0],
        "rank": 1,
    }
    options = {name: value for name, value in choices.items() if generator.random() < 0.3}
    if "costs" in options or "row_costs" in options:
        prices = options.get("costs", 0 * prices) + np.c_[options.get("row_costs", [0])]
    closed = np.isfinite(table) | options.get("forbidden", False) | options.get("pending", False)
    free = ~(closed | closed.T if symmetric else closed) & options.get("allowed", True)
    if "target_rows" in options:
        free[1:, int(symmetric) :] = False
    return table, options | {"symmetric": symmetric}, free & np.isfinite(prices), prices


@pytest.mark.parametrize("seed", range(120))
def test_every_limit_is_kept_and_a_batch_is_short_only_when_it_must_be(seed):
    generator = np.random.default_rng(seed)
    table, options, free, prices = random_case(generator)
    count = int(generator.choice([0, 1, 7, 10**9]))
    found = rf.suggest(table, count, **options)
    for row, column in cells(found):
        assert free[row, column]
        free[row, column] = False
        if options["symmetric"]:
            free[column, row] = False
    money = options.get("budget", np.inf) - prices[found].sum()
    assert money > -1e-9
    assert len(found[0]) == count or (len(found[0]) < count and not (prices[free] < money).any())


def test_the_seed_and_the_data_decide_the_cells_in_any_form_and_unit(table, frame):
    before, expected = table.copy(), cells(rf.suggest(table, 10))
    for same in frame, 1024 * table, rf.complete(table, method="least-squares", rank=1):
        assert cells(rf.suggest(same, 10)) == expected
    assert cells(rf.suggest(table, 10, seed=1)) != expected
    np.testing.assert_array_equal(table, before)


def test_a_cell_that_costs_more_than_the_budget_is_never_asked_for():
    found = rf.suggest(np.full((1, 3), np.nan), 3, costs=[[2, 3, 9]], budget=5)
    assert sorted(found[1]) == [0, 1]


def test_cells_and_rows_may_be_named_by_label(frame):
    frame.loc["m3"] = np.nan
    allowed = [("m3", "a"), ("m3", "c"), ("m3", "d")]
    found = rf.suggest(frame, 5, allowed=allowed, forbidden=[("m3", "c")], target_rows="m3")
    assert sorted(cells(found)) == [(3, 0), (3, 3)]


def test_costs_and_masks_are_matched_by_label(frame):
    frame.loc["m3"] = np.nan
    costs = pd.DataFrame(9.0, frame.index, frame.columns)
    costs.loc["m3", "b"] = 1
    backwards = costs.iloc[::-1, ::-1]
    assert cells(rf.suggest(frame, 5, costs=backwards, budget=2)) == [(3, 1)]
    assert cells(rf.suggest(frame, 5, allowed=backwards < 2)) == [(3, 1)]
    assert cells(rf.suggest(frame, 5, costs={("m3", "b"): 1, ("m3", "c"): 9}, budget=2)) == [(3, 1)]
    by_column = backwards.loc["m3"]
    assert set(rf.suggest(frame, 5, column_costs=by_column, budget=2)[1]) == {1}


def test_a_target_row_gets_one_column_from_each_family(generator):
    skills = generator.standard_normal((40, 3))
    table = np.repeat(skills, 6, axis=1) + 0.1 * generator.standard_normal((40, 18))
    table[0] = np.nan
    rows, columns = rf.suggest(table, 3, target_rows=[0])
    assert set(rows) == {0}
    assert sorted(columns // 6) == [0, 1, 2]


def test_a_transform_aims_at_relative_errors(generator):
    logs = np.add.outer(np.r_[[8.0] * 5, np.zeros(35)], np.zeros(30))
    table = np.exp(logs + 0.3 * generator.standard_normal(logs.shape) - 4)
    table[generator.random(table.shape) < 0.6] = np.nan
    assert (rf.suggest(table, 30, audit_share=0)[0] < 5).mean() > 0.9
    assert (rf.suggest(table, 30, audit_share=0, transform="log")[0] < 5).mean() < 0.5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"count": -1}, "count must be a whole number"),
        ({"count": 2.5}, "count must be a whole number"),
        ({"allowed": np.ones((3, 3), bool)}, "allowed must be a Boolean mask of 12 by 9"),
        ({"forbidden": [(12, 0)]}, "position 12 is outside"),
        ({"costs": np.ones(5)}, "one number for each cell"),
        ({"costs": -np.ones((12, 9))}, "cannot be negative"),
        ({"row_costs": [np.nan] * 12}, "row 0 has no cost"),
        ({"costs": {"a": 1}}, "row_costs or as column_costs"),
        ({"target_rows": [2003]}, "a number is a position"),
        ({"budget": np.nan}, "budget must be a number"),
        ({"target_rows": []}, "names no row"),
        ({"symmetric": True}, "square"),
        ({"rank": 10}, "from 1 to 9"),
        ({"audit_share": 2}, "from 0 to 1"),
        ({"transform": "sqrt"}, "transform must be one of"),
        ({"bounds": (1, 0)}, "bounds must be"),
    ],
)
def test_bad_options_are_named(table, options, message):
    with pytest.raises(rf.InputError, match=message):
        rf.suggest(table, **{"count": 3} | options)


def test_costs_that_could_be_by_row_or_by_column_are_refused():
    with pytest.raises(rf.InputError, match="row_costs or as column_costs"):
        rf.suggest(np.full((3, 3), np.nan), 1, costs=[1, 2, 3])


@pytest.mark.parametrize("symmetric", [False, True])
def test_a_wild_value_draws_no_cells(symmetric, generator):
    points = generator.standard_normal((40, 2))
    table = points @ points.T + 0.1 * generator.standard_normal((40, 40))
    table[generator.random(table.shape) < 0.5] = np.nan
    table[3, 5], table[5, 3] = -9999, points[3] @ points[5]
    rows, columns = rf.suggest(table, 20, symmetric=symmetric)
    assert np.isnan(table[rows, columns]).all()
    assert np.sum(np.isin(rows, (3, 5)) | np.isin(columns, (3, 5))) < 8
