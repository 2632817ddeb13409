from itertools import count

import pytest

import rankfill as rf
from tests.campaign.lab import blank_table


@pytest.fixture
def start(tmp_path):
    """Makes studies, by default of the blank table."""
    numbers = count(1)

    def make(table=None, **options):
        path = tmp_path / f"study-{next(numbers)}.db"
        return rf.Campaign.create(path, blank_table() if table is None else table, **options)

    return make


@pytest.fixture
def campaign(start):
    return start()
