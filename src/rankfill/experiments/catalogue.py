"""Every experiment, by the name that `rankfill reproduce` takes."""

from rankfill.core.errors import InputError
from rankfill.experiments.experiment import Experiment
from rankfill.experiments.paper import figures, necessity, rows_first, weighted
from rankfill.experiments.slides import noisy, projection, rank, recovery, spike, timing, trimming

EXPERIMENTS = {
    "figure-1": figures.FIGURE_1,
    "figure-2": figures.FIGURE_2,
    "figure-3": figures.FIGURE_3,
    "figure-4": figures.FIGURE_4,
    "weighted": weighted.WEIGHTED,
    "corollary-4": rows_first.COROLLARY_4,
    "theorem-6": necessity.THEOREM_6,
    "recovery": recovery.RECOVERY,
    "noisy": noisy.NOISY,
    "trimming": trimming.TRIMMING,
    "projection": projection.PROJECTION,
    "rank": rank.RANK,
    "time": timing.TIME,
    "spike": spike.SPIKE,
}


def named(names: list[str]) -> dict[str, Experiment]:
    """These experiments, or all of them for no name. "1" and "Figure 1" mean "figure-1"."""
    chosen = {}
    for name in names:
        key = f"figure-{name}" if name.isdigit() else name
        match = [known for known in EXPERIMENTS if _letters(known) == _letters(key)]
        if not match:
            raise InputError(
                f"there is no experiment {name!r}; choose from {', '.join(EXPERIMENTS)}"
            )
        chosen[match[0]] = EXPERIMENTS[match[0]]
    return chosen or EXPERIMENTS


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, name)).lower()
