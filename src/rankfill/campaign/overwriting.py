"""What a sheet, or any output of a campaign, must never be written over."""

from pathlib import Path

from rankfill.campaign import store
from rankfill.campaign.matching import take_sheet
from rankfill.campaign.setup import STUDY_ID
from rankfill.campaign.sheet import SUGGESTED_ID, Line, read_sheet
from rankfill.campaign.study import studying
from rankfill.core.errors import InputError
from rankfill.core.labels import Labels
from rankfill.files.atomic import PathLike, check_outputs
from rankfill.files.options import ReadOptions


def check_output(study_path: Path, output: PathLike | None, sheets_only: bool) -> None:
    """Refuse a study, a sheet with results that this one lacks, or with `sheets_only` a table."""
    check_outputs([output], [study_path])
    if (path := _existing(output)) is None:
        return
    if store.is_database(path):
        raise InputError(f"{path} is a study or another database; choose another name")
    if (lines := _sheet_at(path)) is None:
        if sheets_only:
            raise InputError(f"{path} exists and is not a sheet; choose another name")
        return
    with studying(study_path, write=True) as study:
        study.connection.execute("SAVEPOINT trial")
        try:
            untold = take_sheet(study, lines, "error").changed
        except InputError:
            untold = True
        study.connection.execute("ROLLBACK TO trial")
    if untold:
        raise InputError(
            f"{path} holds results that are not in the study; tell it first, or choose another name"
        )


def check_unfilled(output: PathLike | None) -> None:
    """Refuse a sheet that has been filled in, where no study can say that its results are safe."""
    if (path := _existing(output)) and any(x.is_filled_in for x in _sheet_at(path) or ()):
        raise InputError(f"{path} is a sheet that holds results; choose another name, or remove it")


def _existing(output: PathLike | None) -> Path | None:
    if output is None or not (path := Path(output)).is_file() or not path.stat().st_size:
        return None
    return path


def _sheet_at(path: Path) -> list[Line] | None:
    """A file's lines if it is a sheet. A long table, which has no ids, is none."""
    try:
        lines = read_sheet(path, Labels(), ReadOptions())
    except InputError as error:
        if {".csv", ".tsv", ".xlsx"}.isdisjoint(suffix.lower() for suffix in path.suffixes):
            return None
        raise InputError(
            f"{path} may be a sheet that holds results; choose another name, or remove it ({error})"
        ) from None
    if lines is None:
        return None
    has_ids = any(STUDY_ID.fullmatch(x.id) or SUGGESTED_ID.fullmatch(x.id) for x in lines)
    return lines if has_ids or not lines else None
