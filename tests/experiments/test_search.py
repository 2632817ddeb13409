import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rankfill.experiments.search import least_sufficient, transition

LADDER = list(range(10, 200, 10))


@given(st.lists(st.integers(0, 220), min_size=1, max_size=45))
def test_the_search_finds_what_trying_everything_finds(needs):
    found = least_sufficient(lambda count, trial: count >= needs[trial], LADDER, len(needs))
    enough = [count for count in LADDER if np.mean(np.array(needs) <= count) >= 0.95]
    assert found.count == min(enough, default=None)
    assert found.below == max(set(LADDER) - set(enough), default=None)


def test_one_failure_in_twenty_is_allowed_and_costs_few_solves():
    needs = [50] * 18 + [80, 150]
    found = least_sufficient(lambda count, trial: count >= needs[trial], LADDER, 20)
    assert found.count == 80
    assert found.solves <= 50


@pytest.mark.parametrize(
    ("needs", "successes"),
    [
        ([60, 45, 70], {40: 0, 50: 1, 60: 2, 70: 3}),
        ([0, 0], {10: 2}),
        ([500, 180], {170: 0, 180: 1, 190: 1}),
    ],
)
def test_a_transition_runs_from_no_success_to_all(needs, successes):
    assert transition(lambda count, trial: count >= needs[trial], LADDER, len(needs)) == successes
