"""Runs experiments' tasks in worker processes, keeping each finished one so a run can resume."""

import json
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Generator, Mapping
from concurrent.futures import ProcessPoolExecutor, as_completed
from contextlib import closing
from multiprocessing.connection import Connection, wait
from pathlib import Path

import polars as pl

from rankfill.core.errors import InputError, import_extra
from rankfill.core.settings import Progress
from rankfill.experiments.experiment import Effort, Experiment, Record, Task
from rankfill.experiments.plotting import save_picture
from rankfill.files.atomic import replacing
from rankfill.kernels.threads import thread_count, using

KEPT = ".finished"


def reproduce(
    experiments: Mapping[str, Experiment],
    folder: Path,
    effort: Effort,
    *,
    workers: int | None = None,
    progress: Callable[[Progress], None] | None = None,
) -> list[Path]:
    """Write NAME.csv and NAME.png for each experiment, as soon as its tasks are done.

    The results do not depend on the number of workers, or on where a run was interrupted.
    """
    import_extra("matplotlib", "report")
    kept = folder / KEPT
    try:
        kept.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot write into the folder {folder}: {error.strerror}") from None
    waiting = {name: experiment.tasks(effort) for name, experiment in experiments.items()}
    tasks = {task.key: task for group in waiting.values() for task in group}
    done = {key: found for key in tasks if (found := _recall(kept / f"{key}.json")) is not None}
    written: list[Path] = []

    def write_ready() -> None:
        for name, group in list(waiting.items()):
            if all(task.key in done for task in group):
                records = [record for task in waiting.pop(name) for record in done[task.key]]
                written.extend(_write(experiments[name], records, folder / name))
        if progress is not None:
            progress(Progress(next(iter(waiting), "done"), len(done), len(tasks)))

    write_ready()
    missing = [task for key, task in tasks.items() if key not in done]
    with closing(_results(missing, workers or thread_count())) as results:
        for task, records in results:
            with replacing(kept / f"{task.key}.json") as temporary:
                temporary.write_text(json.dumps(records))
            done[task.key] = records
            write_ready()
    return written


def _recall(path: Path) -> list[Record] | None:
    try:
        return json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return None


def _write(experiment: Experiment, records: list[Record], stem: Path) -> list[Path]:
    table = pl.DataFrame(records, infer_schema_length=None)
    paths = [stem.with_suffix(".csv"), stem.with_suffix(".png")]
    with replacing(paths[0]) as temporary:
        table.write_csv(temporary)
    with replacing(paths[1]) as temporary:
        save_picture(experiment, table, temporary)
    return paths


def _results(tasks: list[Task], workers: int) -> Generator[tuple[Task, list[Record]], None, None]:
    if min(workers, len(tasks)) <= 1:
        yield from ((task, _run(task)) for task in tasks)
        return
    # Processes, not threads: at these sizes much of a solve is spent holding Python's lock.
    context = multiprocessing.get_context("spawn")
    lifeline, held = context.Pipe(duplex=False)
    pool = ProcessPoolExecutor(min(workers, len(tasks)), context, _start_worker, (lifeline,))
    with lifeline, held:
        futures = {pool.submit(_run, task): task for task in tasks}
        try:
            for future in as_completed(futures):
                yield futures[future], future.result()
        except BaseException:
            held.close()
            raise
        finally:
            pool.shutdown(cancel_futures=True)


def _run(task: Task) -> list[Record]:
    with using(1):
        return task.run()


def _start_worker(lifeline: Connection) -> None:
    """Leave Ctrl-C to the parent, and end at once when it lets go of the lifeline or dies."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        wait([lifeline])
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
