"""What rankfill raises and warns."""

from importlib import import_module
from types import ModuleType


class InputError(ValueError):
    """The data or options cannot be used. The message names the cause and the remedy."""


class RankfillWarning(UserWarning):
    """The result stands, but some of it is blank or has not converged."""


class MissingExtraError(ImportError):
    """A feature needs an optional dependency that is not installed."""


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or name the extra that brings it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f"this needs {module.partition('.')[0]}, which comes with the {extra!r} extra: "
            f'run pip install ".[{extra}]" in the rankfill folder'
        ) from error
