"""A CSV file is kept in memory only, and profiled column by column."""
from pyspark import StorageLevel
from pyspark.sql import functions as F

CONF = {"spark.sql.files.maxPartitionBytes": "4m"}


def prepare(spark, data):
    spark.range(0, 240_000, numPartitions=8).select("id", F.sha1(F.col("id").cast("string")), F.rand(1), F.rand(2)).write.csv(f"{data}/rows")


def main(spark, data):
    rows = spark.read.csv(f"{data}/rows", schema="id long, key string, a double, b double").persist(StorageLevel.MEMORY_ONLY)
    for column in rows.columns:
        rows.agg(F.min(column), F.count(column)).collect()
