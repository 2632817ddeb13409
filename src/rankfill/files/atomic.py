"""Writing a file so that it is either whole or untouched."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from rankfill.core.errors import InputError

PathLike = str | os.PathLike[str]


def is_stdout(path: PathLike | None) -> bool:
    """Whether an output's name stands for standard output."""
    return path is None or str(path) in ("-", "/dev/stdout", "/dev/fd/1")


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """A temporary path with the same suffix, which takes the place of `path` on success."""
    try:
        if Path(path).exists() and not Path(path).is_file() and not Path(path).is_dir():
            yield Path(path)  # A pipe or a device must be written to, not replaced.
            return
        target = Path(os.path.realpath(path))
        check_outputs([path])
        temporary = target.with_name(f".{os.urandom(6).hex()}{target.suffix}")
        try:
            temporary.touch(exist_ok=False)
            if target.exists():
                shutil.copymode(target, temporary)
            yield temporary
            with temporary.open("rb+") as file:
                os.fsync(file.fileno())
            temporary.replace(target)
        finally:
            temporary.unlink(missing_ok=True)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror or error}") from error


def check_outputs(
    outputs: Iterable[PathLike | None], inputs: Iterable[PathLike | None] = ()
) -> None:
    """Refuse, before any work, outputs that cannot be written or would overwrite an input."""
    named = (Path("/dev/stdin" if path == "-" else path) for path in inputs if path is not None)
    sources = [path for path in map(Path.expanduser, named) if path.exists()]
    taken: set[Path] = set()
    for name in (os.fspath(path) for path in outputs if path is not None and not is_stdout(path)):
        if (path := Path(name)).is_dir() or name.endswith(os.sep):
            raise InputError(f"{name} is a folder; give the name of a file")
        if path.exists() and not path.is_file():
            continue
        target = Path(os.path.realpath(path))
        for source in sources:
            inside = source.is_dir() and source.resolve() in target.parents
            if (path.exists() and path.samefile(source)) or (inside and path.suffix == ".parquet"):
                raise InputError(f"{path} would write over the input; choose another name")
        if target in taken:
            raise InputError(f"{path} is named for two outputs; give each its own file")
        if not target.parent.is_dir():
            raise InputError(f"{path} cannot be written: the folder {path.parent} does not exist")
        if not os.access(target.parent, os.W_OK) or (
            path.exists() and not os.access(path, os.W_OK)
        ):
            raise InputError(f"{path} cannot be written: permission denied")
        taken.add(target)
