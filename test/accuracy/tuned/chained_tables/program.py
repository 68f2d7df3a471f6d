"""A table and one that is filtered from it are both kept in memory only, in partitions of different sizes."""
from pyspark import StorageLevel
from pyspark.sql import functions as F

CONF = {"spark.sql.files.maxPartitionBytes": "16m", "spark.sql.files.openCostInBytes": "16m"}


def prepare(spark, data):
    for n in range(7):
        spark.range(0, 15_000 * (n + 1), numPartitions=1).select("id", *[F.rand(n + m).alias(f"m{m}") for m in range(5)]).write.mode("append").orc(f"{data}/rows")


def main(spark, data):
    rows = spark.read.orc(f"{data}/rows").persist(StorageLevel.MEMORY_ONLY)
    good = rows.where("m0 > 0.5").persist(StorageLevel.MEMORY_ONLY)
    for table in (rows, good, rows, good, good):
        table.agg(F.sum("m1")).collect()
