"""What a campaign's output must never be written over."""

from pathlib import Path

from rankfill.campaign import store
from rankfill.campaign.matching import take_sheet
from rankfill.campaign.setup import STUDY_ID
from rankfill.campaign.sheet import read_sheet
from rankfill.campaign.study import studying
from rankfill.core.errors import InputError
from rankfill.files.atomic import PathLike, check_outputs


def check_output(study_path: Path, output: PathLike | None, sheets_only: bool) -> None:
    """Refuse a study, a sheet with results that this one lacks, or with `sheets_only` a table."""
    check_outputs([output], [study_path])
    if output is None or not (path := Path(output)).is_file() or not path.stat().st_size:
        return
    if store.is_database(path):
        raise InputError(f"{path} is a study or another database; choose another name")
    try:
        lines = read_sheet(path)
    except InputError:
        if sheets_only:
            raise InputError(f"{path} exists and is not a sheet; choose another name") from None
        return
    if not sheets_only and not any(STUDY_ID.fullmatch(line.id) for line in lines):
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
