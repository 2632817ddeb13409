"""A long table whose entries stay on a Dask cluster. Importing this module imports no Dask."""

import glob
import sys
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rankfill.core.errors import InputError, import_extra
from rankfill.core.labels import Labels, label_text
from rankfill.core.layout import find_columns
from rankfill.core.long import checked_roles
from rankfill.core.observations import Observations

if TYPE_CHECKING:
    from rankfill.cluster.entries import ClusterEntries


@dataclass(frozen=True)
class ClusterTable:
    """The entries, their labels, and the number of cells whose replicates were averaged."""

    entries: "ClusterEntries"
    labels: Labels
    repeated: int
    notes: tuple[str, ...] = ()

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and columns."""
        return self.entries.shape


def is_distributed(data: Any) -> bool:
    """Whether the data are a Dask frame, or a table that is on a cluster already."""
    frames = sys.modules.get("dask.dataframe")
    return isinstance(data, ClusterTable) or (
        frames is not None and isinstance(data, frames.DataFrame)
    )


def distribute(
    data: Any,
    row: Any = "row",
    column: Any = "column",
    value: Any = "value",
    *,
    average_repeats: bool = False,
) -> ClusterTable | Observations:
    """Sort a long Dask frame into blocks on the default client's workers, for any number of fits.

    Labels and repeats are treated as by `Observations.from_long`. With no client running, the
    frame has only this process to live in, and is read as any other.
    """
    if isinstance(data, ClusterTable):
        return data
    names = list(data.columns)
    wanted = {"row": row, "column": column, "value": value}
    roles = [find_columns(name, names, role) for role, name in wanted.items()]
    unused = checked_roles([*roles, []], len(names)).unused
    try:
        client = import_extra("distributed", "cluster").default_client()
    except ValueError:
        frame = data.compute()
        return Observations.from_long(frame, row, column, value, average_repeats=average_repeats)
    if any(len(places) > 1 for places in roles):
        raise InputError("on a cluster the row and the column are one column each; join the parts")
    places = [places[0] for places in roles] + ([] if average_repeats else unused)
    return _on_workers(client, data[[names[place] for place in places]])


def read_folder(
    path: str | PathLike[str],
    row: Any = "row",
    column: Any = "column",
    value: Any = "value",
    *,
    average_repeats: bool = False,
) -> ClusterTable | Observations:
    """A long table in a Parquet file or a folder of them, which every worker can read at `path`."""
    frames, arrow = (import_extra(module, "cluster") for module in ("dask.dataframe", "pyarrow"))
    place = Path(path).resolve()
    files = sorted(place.rglob("*.parquet")) if place.is_dir() else [place]
    files = [file for file in files if file.is_file()]
    if not files:
        raise InputError("there is no .parquet file here; name a folder of them, or one")
    try:
        frame = frames.read_parquet([glob.escape(str(file)) for file in files], index=False)
        return distribute(frame, row, column, value, average_repeats=average_repeats)
    except (arrow.ArrowException, OSError) as error:
        reason = str(error).partition("\n")[0]
        raise InputError(f"it cannot be read as Parquet ({reason}); export it again") from error


def _on_workers(client: Any, frame: Any) -> ClusterTable:
    """The table of a frame whose columns are the row, the column, the value, and any unused."""
    from rankfill.cluster import tasks
    from rankfill.cluster.entries import ClusterEntries
    from rankfill.cluster.shuffle import Shuffle

    titles = [label_text(name) for name in frame.columns]
    shuffle = Shuffle(client, frame)
    by_row, (rows, columns) = shuffle.blocks(0), shuffle.labels
    repeated = sum(by_row.run(tasks.repeated))
    for place, title in enumerate(titles[3:] if repeated else (), start=3):
        if (cell := shuffle.differing(place)) is not None:
            raise InputError(
                f"the cell at row {label_text(rows[cell[0]])}, column "
                f"{label_text(columns[cell[1]])} is given more than once, with different {title}; "
                f"keep one {title}, or average the repeats by leaving that column out or with "
                "--average-repeats"
            )
    labels = Labels(rows, columns, (titles[0],), (titles[1],), titles[2], long=True, kind="pandas")
    note = f"held in {len(by_row.futures)} blocks on {len(shuffle.workers)} Dask workers"
    return ClusterTable(ClusterEntries(by_row, shuffle.blocks(1)), labels, repeated, (note,))
