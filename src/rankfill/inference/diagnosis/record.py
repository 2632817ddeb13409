"""Whether a table's entries can determine it, and what is lacking."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from rankfill.core.wording import counted
from rankfill.inference.diagnosis.suspects import Suspects
from rankfill.kernels.arrays import Integers


@dataclass(frozen=True)
class Finding:
    """A problem leaves cells undetermined; a caution makes estimates less safe."""

    kind: str
    severity: Literal["problem", "caution"]
    message: str
    advice: str


@dataclass(frozen=True)
class Diagnosis:
    """The facts about a table at one rank. Rows and columns are given as positions.

    `determined` says that the pattern fixes every cell of a generic matrix of that rank, and
    `lacking` is a lower bound on the further cells that this needs. Thin lines hold entries, but
    fewer than the rank. Coherent lines have high leverage; the highest comes first. The
    names are those of the lines that are empty, thin or coherent, or hold a suspect.
    """

    shape: tuple[int, int]
    measured: int
    rank: int
    rank_estimated: bool
    degrees_of_freedom: int
    determined: bool
    lacking: int
    groups: int
    row_groups: Integers
    column_groups: Integers
    empty_rows: Integers
    empty_columns: Integers
    thin_rows: Integers
    thin_columns: Integers
    coherence: float
    coherent_rows: Integers
    coherent_columns: Integers
    suspects: Suspects
    findings: tuple[Finding, ...] = ()
    row_names: dict[int, str] = field(default_factory=dict)
    column_names: dict[int, str] = field(default_factory=dict)

    @property
    def oversampling(self) -> float:
        """Measured cells over degrees of freedom."""
        return self.measured / self.degrees_of_freedom

    @property
    def verdict(self) -> str:
        """One sentence."""
        rank = f"rank {self.rank}" + (" (estimated)" if self.rank_estimated else "")
        if self.determined:
            return f"The entries determine every cell at {rank}."
        return (
            f"The entries do not determine every cell at {rank}: that needs at least "
            f"{counted(self.lacking, 'more cell')}."
        )

    def summary(self) -> dict[str, Any]:
        """The facts, ready for JSON, without each line's group."""
        facts = {
            name: value.tolist() if hasattr(value, "tolist") else value
            for name, value in vars(self).items()
            if name not in ("row_groups", "column_groups")
        }
        return facts | {
            "shape": list(self.shape),
            "oversampling": self.oversampling,
            "verdict": self.verdict,
            "suspects": [
                dict(zip(("row", "column", "measured", "expected", "score"), cell, strict=True))
                for cell in zip(*(part.tolist() for part in self.suspects), strict=True)
            ],
            "findings": [asdict(finding) for finding in self.findings],
        }

    def __str__(self) -> str:
        lines = [
            self.verdict,
            f"{counted(self.shape[0], 'row')} by {counted(self.shape[1], 'column')}, "
            f"{counted(self.measured, 'cell')} measured: {self.oversampling:.3g} times the "
            f"{self.degrees_of_freedom:,} degrees of freedom. Coherence {self.coherence:.3g}.",
        ]
        for finding in self.findings:
            lines += ["", f"{finding.severity.title()}: {finding.message}", f"  {finding.advice}"]
        return "\n".join(lines)

    __repr__ = __str__
