"""Starting a huge, tall problem from the fit of a few of its rows.

Where the columns hold thousands of entries each, a sixteenth of the rows fix them almost as well,
and that whole fit costs less than one sweep over all the entries.
"""

import numpy as np

from rankfill.kernels.arrays import Floats
from rankfill.kernels.entries import Entries
from rankfill.kernels.local import LocalEntries
from rankfill.kernels.pattern import Pattern

TOLERANCE = 1e-2

_LEAST_ENTRIES = 2_000_000
_ENTRIES_A_FACTOR = 16  # What an average column keeps for each of its unknowns.
_LEAST_STEP, _MOST_STEP = 4, 32
_RUNS = 256  # The sample's rows lie in this many runs, which are quick to copy.


def row_sample(entries: Entries, rank: int) -> LocalEntries | None:
    """Rows from all over the table, if a small share of them is enough."""
    (height, width), count = entries.shape, entries.count
    step = min(count // (width * rank * _ENTRIES_A_FACTOR), _MOST_STEP)
    if count < _LEAST_ENTRIES or step < _LEAST_STEP or not isinstance(entries, LocalEntries):
        return None
    firsts = np.linspace(0, height, min(_RUNS, height // step), endpoint=False, dtype=int)
    runs = firsts[:, None] + np.arange(height // step // len(firsts))
    starts = entries.pattern.starts
    spans = [slice(starts[run[0]], starts[run[-1] + 1]) for run in runs]

    def sampled(array: np.ndarray) -> np.ndarray:
        return np.concatenate([array[span] for span in spans])

    sample_starts = np.r_[0, entries.row_counts[runs].cumsum()]
    pattern = Pattern((runs.size, width), sample_starts, sampled(entries.columns))
    weights = None if entries.weights is None else sampled(entries.weights)
    return type(entries)(pattern, sampled(entries.values), weights)


def steadied(sample: Entries, left: Floats) -> Floats:
    """The right factor for the sample's left one, shrunk in the columns that it barely sees."""
    typical = np.median(np.abs(left[sample.row_counts > 0]), axis=0)
    return sample.T.solve_rows(left, typical**2)
