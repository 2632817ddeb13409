"""New rows, completed from a fit without refitting it."""

from rankfill.inference.extend.learning import learn_rows
from rankfill.inference.extend.model import RowModel

__all__ = ["RowModel", "learn_rows"]
