"""Tables whose cells are not in this process: on a Dask cluster, or left out of a saved model."""

from functools import cached_property
from typing import Any, NoReturn

from rankfill.core.errors import InputError
from rankfill.core.labels import Labels
from rankfill.core.observations import Observations
from rankfill.kernels.arrays import Floats
from rankfill.kernels.entries import Entries
from rankfill.kernels.local import LocalEntries
from rankfill.kernels.pattern import Pattern

_METHODS = ("auto", "least-squares")
_NOT_ON_A_CLUSTER = ("weights", "transform", "symmetric")


class DistantObservations(Observations):
    """A table's shape and labels. Its cells are fetched only when `pattern` or `values` is read."""

    def __init__(
        self, held: Any, labels: Labels, count: int, repeated: int, notes: tuple[str, ...]
    ) -> None:
        self.held, self.shape, self.labels, self.notes = held, held.shape, labels, notes
        self.count, self.repeated = count, repeated
        self.weights = self.counts = None
        self.reordered = True

    @cached_property
    def _fetched(self) -> LocalEntries:
        return self.held.gathered()

    @property
    def pattern(self) -> Pattern:  # type: ignore[override]
        """Which cells are measured."""
        return self._fetched.pattern

    @property
    def values(self) -> Floats:  # type: ignore[override]
        """Each cell's value."""
        return self._fetched.values

    def __len__(self) -> int:
        return self.count


class AbsentEntries(Entries):
    """Stands for the entries of a cluster's fit once that is saved, and refuses every use."""

    def __init__(self, shape: tuple[int, int]) -> None:
        self.shape = shape

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise InputError(
            "this needs the measured cells, and a model that was fitted on a cluster is saved "
            "without them; use predict or at, or complete the table again with start= this model"
        )

    gram_pass = product_pass = scaled = split = gathered = _refuse
    T = row_counts = typical_size = property(_refuse)


def from_cluster(data: Any, method: str, labels: Any, options: dict[str, Any]) -> Any:
    """A Dask frame as observations that stay on the workers. Other data come back as they are."""
    from rankfill.cluster.table import distribute, is_distributed

    if not is_distributed(data):
        return data
    if labels is not None:
        raise InputError("a Dask frame has the columns row, column and value; leave labels= out")
    if isinstance(table := distribute(data), Observations):
        return table
    refused = [name for name in _NOT_ON_A_CLUSTER if options.get(name) is not None]
    refused = [name for name in refused if options[name] is not False]
    refused += [f'method "{method}"'] * (method not in _METHODS)
    if refused:
        raise InputError(
            f'{refused[0]} is not available on a cluster, which runs "auto" and "least-squares" '
            "on the values as they are; leave it out, or bring the table to one machine"
        )
    entries = table.entries
    return DistantObservations(entries, table.labels, entries.count, table.repeated, table.notes)
