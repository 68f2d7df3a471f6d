"""Loses an executor, with its half of a costly cache, between two passes."""
import os
import signal
import time


def simulate(rows):
    time.sleep(1.5)
    return list(rows)


def main(spark, data):
    sc = spark.sparkContext
    paths = sc.parallelize(range(8000), 8).mapPartitions(simulate).cache()
    print(paths.count())
    # A Python worker's parent is its daemon, whose parent is the executor.
    parent_of = lambda pid: int(open(f"/proc/{pid}/stat").read().rsplit(")", 1)[1].split()[1])
    (executor,) = sc.parallelize([0], 1).map(lambda _: parent_of(os.getppid())).collect()
    assert "CoarseGrainedExecutorBackend" in open(f"/proc/{executor}/cmdline").read()
    os.kill(executor, signal.SIGKILL)
    time.sleep(2)
    print(paths.sum())
    print(paths.max())
