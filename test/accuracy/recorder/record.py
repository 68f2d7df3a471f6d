"""Runs a PySpark program on real Spark, and keeps its event log beside what really happened to its cache."""

import argparse
import collections
import getpass
import json
import os
import re
import runpy
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import pyspark
from pyspark.sql import SparkSession

MIB = 1024**2
RESERVED = 300 * MIB
PRECISION = 1.08
PRIVATE_SECTIONS = ["JVM Information", "Hadoop Properties", "System Properties", "Metrics Properties", "Classpath Entries"]

# Refusals and recomputations are in no event log, so they are counted from the block managers' own log lines.
LOG4J = """
rootLogger.level = error
rootLogger.appenderRef.console.ref = console
appender.console.type = Console
appender.console.name = console
appender.console.target = SYSTEM_ERR
appender.file.type = File
appender.file.name = file
appender.file.fileName = {path}
appender.file.layout.type = PatternLayout
appender.file.layout.pattern = %m%n
logger.blocks.name = org.apache.spark.storage.BlockManager
logger.blocks.level = debug
logger.blocks.additivity = false
logger.blocks.appenderRef.file.ref = file
logger.store.name = org.apache.spark.storage.memory.MemoryStore
logger.store.level = info
logger.store.additivity = false
logger.store.appenderRef.file.ref = file
"""


@dataclass
class Run:
    events: list
    truth: dict

    @property
    def fits(self):
        return self.truth["recomputedPartitions"] == 0 and self.truth["spilledBlocks"] == 0

    def counts(self):
        return {"fits": self.fits, **{key: value for key, value in self.truth.items() if key not in ("spark", "executors")}}


class Recorder:
    """All runs share one driver JVM, so only the first pays for its start."""

    def __init__(self, work, heap):
        self.work, self.heap = Path(work), heap
        self.block_log = self.work / "blocks.log"
        (self.work / "log4j2.properties").write_text(LOG4J.format(path=self.block_log))
        # Under G1 the JVM reports its whole heap, which makes unified memory exact. C1 alone suits short runs.
        self.java = f"-XX:+UseG1GC -XX:TieredStopAtLevel=1 -Dlog4j.configurationFile={self.work}/log4j2.properties"
        # An executor's folder goes under SPARK_HOME, so the real one is only linked to.
        self.spark_home = Path(pyspark.__file__).parent
        home = self.work / "spark"
        home.mkdir(exist_ok=True)
        (home / "RELEASE").touch()
        for name in ("bin", "jars", "python"):
            if not (home / name).exists():
                (home / name).symlink_to(self.spark_home / name)
        os.environ.update(
            SPARK_HOME=str(home),
            SPARK_SCALA_VERSION="2.12" if any(self.spark_home.glob("jars/spark-core_2.12-*")) else "2.13",
            SPARK_LOCAL_IP="127.0.0.1",
            SPARK_LOCAL_HOSTNAME="localhost",
            SPARK_LOCAL_DIRS=str(self.work / "local"),
            PYSPARK_PYTHON=sys.executable,
        )

    def run(self, path, executors=0, cores=2, unified=None, conf=()):
        path = Path(path).resolve()
        program = runpy.run_path(str(path))
        data, logs = self.work / path.stem, self.work / "events"
        if not data.exists():
            data.mkdir()
            if "prepare" in program:
                with self.session("prepare", "local[2]", {}) as spark:
                    program["prepare"](spark, str(data))
        shutil.rmtree(logs, ignore_errors=True)
        logs.mkdir()
        settings = {
            "spark.eventLog.enabled": "true",
            "spark.eventLog.dir": str(logs),
            "spark.eventLog.compress": "false",
            "spark.eventLog.rolling.enabled": "false",
            "spark.eventLog.logBlockUpdates.enabled": "true",
            "spark.sql.shuffle.partitions": "8",
            **({"spark.executor.cores": str(cores)} if executors else {}),
            **({"spark.memory.fraction": repr((unified + 0.5) / (self.heap - RESERVED))} if unified else {}),
            **program.get("CONF", {}),
            **dict(conf),
        }
        master = f"local-cluster[{executors},{cores},{self.heap // MIB}]" if executors else f"local[{cores}]"
        with self.session(path.stem, master, settings) as spark:
            directory = spark.sparkContext._jsc.sc().env().blockManager().master()
            wait_until(lambda: len(directory.getStorageStatus()) > executors)
            offset, started = self.block_log.stat().st_size, time.monotonic()
            program["main"](spark, str(data))
            seconds = time.monotonic() - started
            blocks = final_blocks(spark, directory)
        with self.block_log.open() as lines:
            lines.seek(offset)
            counts = count_blocks(lines)
        (log,) = logs.glob("[!.]*")
        events = [self.scrub(line, path) for line in log.read_text().splitlines()]
        truth = {
            "spark": pyspark.__version__,
            "unifiedMemory": max(it["maxMemory"] for id, it in blocks.items() if id != "driver" or not executors),
            **counts,
            **count_events(events),
            "wallSeconds": round(seconds, 1),
            "executors": blocks,
        }
        return Run(events, truth)

    def session(self, name, master, settings):
        builder = SparkSession.Builder().appName(name).master(master)
        common = {
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.driver.memory": f"{self.heap // MIB}m",
            "spark.executor.memory": f"{self.heap // MIB}m",
            "spark.driver.extraJavaOptions": self.java,
            "spark.executor.extraJavaOptions": self.java,
            "spark.sql.warehouse.dir": str(self.work / "warehouse"),
        }
        # The first session's settings became system properties, which every later one would inherit.
        if pyspark.SparkContext._jvm:
            system = pyspark.SparkContext._jvm.System
            for key in list(system.getProperties().stringPropertyNames()):
                if key.startswith("spark."):
                    system.clearProperty(key)
            system.gc()
        return builder.config(map={**common, **settings}).getOrCreate()

    def scrub(self, line, program):
        for private, public in [
            (self.work, "/data"),
            (program.parent, "/data"),
            (Path(__file__).resolve().parent, "/data"),
            (self.spark_home, "/opt/spark"),
            (sys.prefix, "/opt/python"),
            (f'"{socket.gethostname()}"', '"localhost"'),
        ]:
            line = line.replace(str(private), public)
        event = json.loads(line)
        if event["Event"] == "SparkListenerEnvironmentUpdate":
            event.update({section: {} for section in PRIVATE_SECTIONS})
        if event.get("User") == getpass.getuser():
            event["User"] = "spark"
        return event


def wait_until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError("The executors did not start.")
        time.sleep(0.2)


def final_blocks(spark, directory):
    executors = {}
    for status in directory.getStorageStatus():
        address = status.blockManagerId()
        blocks = spark._jvm.scala.collection.JavaConverters.mapAsJavaMap(status.rddBlocks())
        executors[address.executorId()] = {
            "host": address.host(),
            "port": address.port(),
            "maxMemory": status.maxMem(),
            "remainingMemory": status.memRemaining(),
            "blocks": dict(sorted((id.name(), {"memory": it.memSize(), "disk": it.diskSize()}) for id, it in blocks.items())),
        }
    return executors


def count_blocks(lines):
    """A block manager logs one `Putting block` for each computation of a persisted partition, stored or not."""
    computed, recomputed = collections.defaultdict(set), collections.Counter()
    refused = evicted = straight_to_disk = evicted_to_disk = 0
    for line in lines:
        if put := re.match(r"Putting block rdd_(\d+)_(\d+) with(out)? replication took", line):
            recomputed[put[1]] += put[2] in computed[put[1]]
            computed[put[1]].add(put[2])
        elif removed := re.match(r"Removing RDD (\d+)", line):
            computed.pop(removed[1], None)
        refused += line.startswith("Not enough space to cache rdd_")
        evicted += line.startswith("Dropping block rdd_")
        straight_to_disk += line.startswith("Persisting block rdd_")
        evicted_to_disk += line.startswith("Writing block rdd_")
    return {
        "recomputedPartitions": recomputed.total(),
        "spilledBlocks": straight_to_disk + evicted_to_disk,
        "straightToDisk": straight_to_disk,
        "evictedToDisk": evicted_to_disk,
        "evictions": evicted,
        "refusals": refused,
    }


def count_events(events):
    held, peak = collections.defaultdict(dict), collections.Counter()
    spilled = tasks = failed = 0
    for event in events:
        if event["Event"] == "SparkListenerBlockUpdated":
            info = event["Block Updated Info"]
            executor, level = info["Block Manager ID"]["Executor ID"], info["Storage Level"]
            if info["Block ID"].startswith("rdd_"):
                held[executor][info["Block ID"]] = info["Memory Size"] if level["Use Memory"] and level["Replication"] else 0
                peak[executor] = max(peak[executor], sum(held[executor].values()))
        elif event["Event"] == "SparkListenerUnpersistRDD":
            for blocks in held.values():
                for block in [it for it in blocks if it.startswith(f"rdd_{event['RDD ID']}_")]:
                    del blocks[block]
        elif event["Event"] == "SparkListenerTaskEnd":
            tasks += 1
            failed += event["Task End Reason"]["Reason"] != "Success"
            spilled += event.get("Task Metrics", {}).get("Memory Bytes Spilled", 0)
    return {"peakCachedBytes": dict(peak), "executionSpillBytes": spilled, "tasks": tasks, "failedTasks": failed}


def without_block_updates(events):
    for event in events:
        if event["Event"] == "SparkListenerBlockUpdated":
            continue
        for key in ("Spark Properties", "Properties"):
            if event.get(key):
                event = {**event, key: {k: v for k, v in event[key].items() if "logBlockUpdates" not in k}}
        yield event


def write_log(events, path, level):
    text = "".join(json.dumps(event, separators=(",", ":"), ensure_ascii=False) + "\n" for event in events)
    subprocess.run(["zstd", "-qf", f"-{level}", "-o", path], input=text.encode(), check=True)


def write_json(value, path):
    Path(path).write_text(json.dumps(value, indent=2) + "\n")


def save(run, out, level=12):
    out = Path(out)
    out.mkdir(parents=True, exist_ok=True)
    write_log(run.events, out / "full.zstd", level)
    write_log(without_block_updates(run.events), out / "default.zstd", level)
    write_json(run.truth, out / "truth.json")


def search(run, peak, most):
    """Runs well below the peak of the cache, then at more until it fits, and closes in on the least that does."""
    runs = []

    def fits(unified):
        if unified > most:
            sys.exit("It does not fit in the whole heap.")
        runs.append(run(int(unified)))
        return runs[-1].fits

    low = 0.65 * peak
    while fits(low):
        low *= 0.65
    high = min((it.truth["unifiedMemory"] for it in runs if it.fits), default=None)
    if high is None:
        high = 1.15 * peak
        while not fits(high):
            low, high = high, 1.4 * high
    while high > PRECISION * low:
        middle = (low * high) ** 0.5
        low, high = (low, middle) if fits(middle) else (middle, high)
    return sorted(runs, key=lambda it: it.truth["unifiedMemory"])


def size(text):
    number, unit = re.fullmatch(r"([\d.]+)([kmg]?)", text.lower()).groups()
    return int(float(number) * 1024 ** " kmg".index(unit or " "))


def main():
    parser = argparse.ArgumentParser(prog="record", description=__doc__)
    parser.add_argument("program", type=Path, help="defines main(spark, data), and may define prepare(spark, data) and CONF")
    parser.add_argument("out", type=Path)
    parser.add_argument("--executors", type=int, default=0, help="of a local cluster (default: 0, for local mode)")
    parser.add_argument("--cores", type=int, default=2, help="of each executor (default: 2)")
    parser.add_argument("--memory", type=size, default="1g", help="each JVM's heap (default: 1g)")
    parser.add_argument("--unified", type=size, help="unified memory, set through spark.memory.fraction")
    parser.add_argument("--conf", type=lambda text: text.split("=", 1), action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--rerun", type=size, nargs="+", default=[], metavar="SIZE", help="run again at each unified memory, for reruns.json")
    parser.add_argument("--search", action="store_true", help="find the least unified memory that fits, for reruns.json")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="record-") as work:
        recorder = Recorder(work, args.memory)

        def run(unified):
            return recorder.run(args.program, args.executors, args.cores, unified, args.conf)

        first = run(args.unified)
        save(first, args.out)
        (args.out / "program.py").write_text(args.program.read_text())
        peak = max(first.truth["peakCachedBytes"].values(), default=0)
        if args.search and peak == 0:
            sys.exit("It caches nothing in memory, so there is nothing to search for.")
        reruns = search(run, peak, args.memory - RESERVED) if args.search else list(map(run, args.rerun))
        if reruns:
            write_json([it.counts() for it in reruns], args.out / "reruns.json")
        tight = [it for it in reruns if not it.fits]
        for it in tight[:1] + tight[1:][-1:]:
            save(it, args.out / f"tight-{round(it.truth['unifiedMemory'] / MIB)}m")


if __name__ == "__main__":
    main()
