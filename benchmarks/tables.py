"""The default method on real tables: accuracy beside tuned peers, error bars, and time.

    python -m benchmarks.tables DATA [--parts accuracy ...] [--seeds 0 1] [--keep peers.json]

DATA holds tables/NAME.csv.gz.
"""

import argparse
import json
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import polars as pl

import rankfill as rf
from benchmarks import imputers
from benchmarks.harness import THREADS, fresh_process, hardware, show, timed
from benchmarks.peers import Triplets, installed

NAMES = (
    "azure_latency",
    "birmingham_parking",
    "buchwald_hartwig",
    "fertility",
    "limeqo_job",
    "oboe",
    "seattle",
    "trade",
)
SHARES = 0.3, 0.8
_BARS = "covered", "interval score / constant width", "expected / scored", "the same, like cells"

# A name, the table, and the unit in which each column's errors are counted.
Case = tuple[str, np.ndarray, np.ndarray | float]


def read_table(folder: Path, name: str) -> np.ndarray:
    frame = pl.read_csv(folder / "tables" / f"{name}.csv.gz", infer_schema=False)
    return frame[:, 1:].cast(pl.Float64).to_numpy(writable=True)


def packaged_tables() -> Iterator[Case]:
    """Tables from inside scikit-learn and statsmodels that played no part in the design."""
    from sklearn import datasets
    from statsmodels import datasets as more

    def frame(name: str):
        return getattr(more, name).load_pandas().data

    mixed = {"breast_cancer": datasets.load_breast_cancer().data}
    mixed |= {name: frame(name) for name in ("star98", "statecrime", "anes96")}
    for name, table in mixed.items():
        yield name, np.asarray(table, float), np.nanstd(np.asarray(table, float), axis=0)
    yield "iris", datasets.load_iris().data, 1.0
    yield "flower", datasets.load_sample_image("flower.jpg").mean(axis=2)[::6, ::6], 1.0
    yield "co2", frame("co2").to_numpy()[: 43 * 52].reshape(43, 52), 1.0
    yield "grunfeld", frame("grunfeld").pivot_table("invest", "firm", "year").to_numpy(), 1.0


def rms(errors: np.ndarray) -> float:
    return float(np.sqrt(np.mean(errors**2)))


def scored_cells(table: np.ndarray, given: np.ndarray) -> np.ndarray:
    return ~np.isnan(table) & ~given & given.any(axis=0) & given.any(axis=1, keepdims=True)


def ours(table: np.ndarray, given: np.ndarray, unit: np.ndarray | float, seed: int) -> list[float]:
    """The RMSE in `unit`, coverage, the score's ratio, and the scored and two expected RMSEs."""
    fit = rf.complete(np.where(given, table, np.nan), seed=seed, threads=THREADS, warn=False)
    cells = np.nonzero(scored_cells(table, given))
    truth, estimates = table[cells], fit.predict(*cells, fallback=True)

    def score(low: np.ndarray, high: np.ndarray) -> float:
        return np.mean(high - low + 20 * (np.maximum(low - truth, 0) + np.maximum(truth - high, 0)))

    low, high = fit.interval(*cells, fallback=True)
    reach = np.quantile(np.abs(estimates - truth), 0.9)  # The best constant width, in hindsight.
    return [
        rms((estimates - truth) / np.broadcast_to(unit, table.shape)[cells]),
        np.mean((low <= truth) & (truth <= high)),
        score(low, high) / score(estimates - reach, estimates + reach),
        rms(estimates - truth),
        fit.expected_error,
        rms(fit.estimate.error_bars.deviations(*cells)),
    ]


def theirs(
    imputer: imputers.Imputer, table: np.ndarray, given: np.ndarray, unit: np.ndarray | float
) -> float:
    """A peer's RMSE. It is told the columns' units, and gets them standardised."""
    live, axis = np.ix_(given.any(axis=1), given.any(axis=0)), 0 if np.ndim(unit) else None
    table, given = (table / unit)[live], given[live]
    shown = np.where(given, table, np.nan)
    centre = np.nanmean(shown, axis=axis)
    spread = np.nanstd(shown - centre)
    filled = centre + spread * imputer((shown - centre) / spread)
    return rms((filled - table)[scored_cells(table, given)])


def compare(title: str, cases: list[Case], seeds: list[int], keep: Path | None) -> None:
    peers = {name: fill for name, (needs, fill) in imputers.IMPUTERS.items() if installed(needs)}
    kept = json.loads(keep.read_text()) if keep and keep.exists() else {}
    lines, bars = [], []
    for name, table, unit in cases:
        for share in SHARES:
            own, errors = [], dict.fromkeys(("means", *peers), 0.0)
            for seed in seeds:
                given = ~np.isnan(table) & (np.random.default_rng(seed).random(table.shape) < share)
                own.append(ours(table, given, unit, seed))
                for peer, fill in {"means": imputers.means, **peers}.items():
                    if (key := f"{name} {share} {seed} {peer}") not in kept:
                        kept[key] = theirs(fill, table, given, unit)
                    errors[peer] += kept[key] / len(seeds)
                if keep:
                    keep.write_text(json.dumps(kept))
            error, covered, score, scored, expected, alike = map(float, np.mean(own, axis=0))
            lines.append([name, share, error, *errors.values(), error / min(errors.values())])
            bars.append([name, share, covered, score, expected / scored, alike / scored])
    show(f"{title}: RMSE", ["table", "given", "rankfill", "means", *peers, "over the best"], lines)
    print(f"Geometric mean: {np.exp(np.mean([np.log(line[-1]) for line in lines])):.3f}\n")
    show(f"{title}: 90% intervals and expected_error", ["table", "given", *_BARS], bars)


def hidden_cells(shape: tuple[int, int], own: np.ndarray) -> dict[str, Callable]:
    """Ways to hide cells that are not random. `own` holds the gaps of rows that have some."""
    height, width = shape

    def copied(generator: np.random.Generator) -> np.ndarray:
        hidden = np.zeros(shape, bool)
        hidden[generator.permutation(height)[: len(own)]] = own
        return hidden

    def cut(generator: np.random.Generator) -> np.ndarray:
        ends = generator.integers(width // 4, 3 * width // 4, (height, 1))
        return (np.arange(width) >= ends) & (generator.permutation(height) < height / 3)[:, None]

    def blocks(generator: np.random.Generator) -> np.ndarray:
        hidden = np.zeros(shape, bool)
        for top, left in generator.integers([height * 4 // 5, width * 3 // 4], size=(4, 2)):
            hidden[top : top + height // 5, left : left + width // 4] = True
        return hidden

    return {"own gaps": copied, "rows cut short": cut, "blocks": blocks}


def gaps(folder: Path, seeds: list[int]) -> None:
    table = read_table(folder, "fertility")
    table = table[~np.isnan(table).all(axis=1)][:, ~np.isnan(table).all(axis=0)]
    broken = np.isnan(table).any(axis=1)
    tables = {"fertility": table[~broken]}
    tables |= {name: read_table(folder, name) for name in ("buchwald_hartwig", "azure_latency")}
    lines = []
    for name, whole in tables.items():
        for kind, hide in hidden_cells(whole.shape, np.isnan(table[broken])).items():
            if kind == "own gaps" and name != "fertility":
                continue
            givens = [~np.isnan(whole) & ~hide(np.random.default_rng(seed)) for seed in seeds]
            runs = np.array([ours(whole, given, 1.0, 0) for given in givens])
            covered, ratios = runs[:, 1], runs[:, 4] / runs[:, 3]
            figures = covered.mean(), covered.min(), np.median(ratios), ratios.min(), ratios.max()
            lines.append([name, kind, *map(float, figures)])
    header = ["table", "gaps", "covered", "least", "expected / scored", "least", "most"]
    show("Gaps that are not random", header, lines)


def read_ratings(folder: Path) -> Triplets:
    frame = pl.read_csv(folder / "tables" / "ml_latest_small.csv.gz")
    rows, columns = (np.unique(frame[side], return_inverse=True)[1] for side in ("row", "column"))
    return Triplets(rows, columns, frame["value"].to_numpy(), (rows.max() + 1, columns.max() + 1))


def race(name: str, entries: Triplets, use: np.ndarray) -> list:
    """Seconds and RMSE of the default and of tuning cmfrec, trained on `use`."""
    training = Triplets(*(part[use] for part in entries[:3]), entries.shape)
    *cells, truth = (part[~use] for part in entries[:3])

    def complete() -> rf.Completion:
        return rf.complete(rf.Observations(*training), threads=THREADS, warn=False)

    complete()
    seconds, fit = timed(complete, 1)
    line = [name, seconds, rms(fit.predict(*cells, fallback=True) - truth)]
    if installed("cmfrec"):
        # In its own process: on each fit it looks through every library that is loaded.
        with fresh_process() as call:
            seconds, estimates = call(imputers.timed_cmfrec, training, cells)
        line += [seconds, rms(estimates - truth)]
    return line


def times(folder: Path) -> None:
    ratings, oboe = read_ratings(folder), read_table(folder, "oboe")
    use = np.random.default_rng(0).random(len(ratings.values)) < 0.8
    lines = [race("ml_latest_small", ratings, use)]
    cells = Triplets(*np.indices(oboe.shape).reshape(2, -1), oboe.ravel(), oboe.shape)
    for share in SHARES:
        lines.append(
            race(f"oboe, {share} given", cells, np.random.default_rng(0).random(oboe.size) < share)
        )
    show("Time", ["table", "rankfill s", "RMSE", "tuning cmfrec s", "RMSE"], lines)


def main() -> None:
    parts = ("accuracy", "packaged", "gaps", "time")
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1])
    parser.add_argument(
        "--keep", type=Path, help="a file that keeps the peers' errors between runs"
    )
    given = parser.parse_args()
    print(hardware(), end="\n\n")
    if "accuracy" in given.parts:
        cases = [(name, read_table(given.data, name), 1.0) for name in NAMES]
        compare("Real tables", cases, given.seeds, given.keep)
    if "packaged" in given.parts and installed("sklearn") and installed("statsmodels"):
        compare("Packaged tables", list(packaged_tables()), given.seeds, given.keep)
    if "gaps" in given.parts:
        gaps(given.data, given.seeds)
    if "time" in given.parts:
        times(given.data)


if __name__ == "__main__":
    main()
