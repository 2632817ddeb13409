"""Nuclear-norm minimisation: exact, penalised or within a bound on the noise, plain or weighted."""

from rankfill.solvers.nuclear.certified import Iterate
from rankfill.solvers.nuclear.method import OPTIONS, solve, steps

__all__ = ["OPTIONS", "Iterate", "solve", "steps"]
