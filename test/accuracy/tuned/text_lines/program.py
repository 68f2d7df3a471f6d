"""The lines of text files are cached as a table in memory only."""
from pyspark import StorageLevel
from pyspark.sql import functions as F

CONF = {"spark.sql.files.maxPartitionBytes": "3m"}


def prepare(spark, data):
    spark.range(0, 150_000, numPartitions=5).select(F.sha2(F.col("id").cast("string"), 512)).write.text(f"{data}/lines")


def main(spark, data):
    lines = spark.read.text(f"{data}/lines").persist(StorageLevel.MEMORY_ONLY)
    for letter in "abc":
        lines.where(F.col("value").contains(letter * 4)).count()
