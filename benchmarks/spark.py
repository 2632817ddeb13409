"""Spark's alternating least squares, on executor processes that listen on loopback."""

import importlib.util
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from benchmarks.peers import PeerFit, Timed

_LOOPBACK = "127.0.0.1"


def installed() -> bool:
    """Whether Spark is here. If not, say how to get it."""
    found = importlib.util.find_spec("pyspark") and shutil.which("java")
    if not found:
        print("Skipping Spark. To install it: pip install pyspark, with Java 17 or later")
    return bool(found)


@contextmanager
def als(folder: Path, rank: int, executors: int) -> Iterator[PeerFit]:
    """Give `fit(iterations)`, timed from the Parquet files to factors on the executors."""
    os.environ.update(SPARK_LOCAL_IP=_LOOPBACK, SPARK_LOCAL_HOSTNAME=_LOOPBACK)
    from pyspark.ml.recommendation import ALS
    from pyspark.sql import SparkSession

    options = {
        "spark.master": f"local-cluster[{executors},1,2048]",
        "spark.executor.memory": "2g",
        "spark.driver.host": _LOOPBACK,
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "ERROR",
    }
    with tempfile.TemporaryDirectory() as scratch:
        session = SparkSession.builder.config(map=options).getOrCreate()
        session.sparkContext.setCheckpointDir(scratch)

        def fit(iterations: int, share: float = 1.0) -> Timed:
            model = ALS(
                rank=rank,
                maxIter=iterations,
                regParam=1e-8,
                userCol="row",
                itemCol="column",
                ratingCol="value",
                numUserBlocks=executors,  # One block a core is its quickest.
                numItemBlocks=executors,
                checkpointInterval=20,  # Without any, a long run overflows the stack.
            )
            began = time.perf_counter()
            entries = session.read.parquet(str(folder))
            fitted = model.fit(entries if share == 1 else entries.sample(share, 0))
            seconds = time.perf_counter() - began
            left, right = (
                np.stack(side.toPandas().sort_values("id")["features"])
                for side in (fitted.userFactors, fitted.itemFactors)
            )
            return Timed(left, right, seconds, float("nan"))

        try:
            fit(2, share=0.25)  # Starts the executors and warms their compilers.
            yield fit
        finally:
            session.stop()
