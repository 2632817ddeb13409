"""The cells that have been asked for."""

from dataclasses import dataclass

import numpy as np

from rankfill.api.options import whole
from rankfill.campaign.ledger import Measurement
from rankfill.campaign.setup import Setup
from rankfill.campaign.study import Study
from rankfill.core.errors import InputError
from rankfill.kernels.arrays import Integers


@dataclass(frozen=True, eq=False)
class Batch:
    """Cells to measure, the most urgent first: positions, labels as text, and ids on a sheet."""

    rows: Integers
    columns: Integers
    row_labels: tuple[str, ...]
    column_labels: tuple[str, ...]
    ids: tuple[str, ...]
    number: int | None = None

    def __len__(self) -> int:
        return len(self.ids)


def batch_of(setup: Setup, pending: list[Measurement], number: int | None = None) -> Batch:
    """Requests as their user sees them."""
    rows, columns = np.array([one.shown for one in pending], np.int64).reshape(-1, 2).T
    table = setup.outline
    labels = tuple(map(table.row_name, rows)), tuple(map(table.column_name, columns))
    return Batch(rows, columns, *labels, tuple(setup.id(one.number) for one in pending), number)


def pending_in(study: Study, batch: Batch | int | None) -> list[Measurement]:
    """What is still pending of one batch, or of all."""
    if batch is None:
        return study.ledger.pending()
    if isinstance(batch, Batch):
        wanted = set(batch.ids)
        return [one for one in study.ledger.pending() if study.setup.id(one.number) in wanted]
    if whole("the batch", batch, 1) > (last := study.ledger.last_batch()):
        raise InputError(f"there is no batch {batch}; the study has had {last}")
    return study.ledger.pending(int(batch))
