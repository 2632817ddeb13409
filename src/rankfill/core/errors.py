"""What rankfill raises and warns."""

import math
from importlib import import_module
from numbers import Real
from types import ModuleType


class InputError(ValueError):
    """The data or options cannot be used. The message names the cause and the remedy."""


class RankfillWarning(UserWarning):
    """The result stands, but some of it is blank or has not converged."""


class MissingExtraError(ImportError):
    """A feature needs an optional dependency that is not installed."""


def checked_amount(value: object, name: str, otherwise: str = "") -> float:
    """A finite number of 0 or more. `otherwise` says what else the option may be."""
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) < math.inf:
        raise InputError(f"{name} must be a finite number of 0 or more{otherwise}, not {value!r}")
    return float(value)


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or name the extra that brings it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f"this needs {module.partition('.')[0]}, which comes with the {extra!r} extra: "
            f'run pip install ".[{extra}]" in the rankfill folder'
        ) from error
