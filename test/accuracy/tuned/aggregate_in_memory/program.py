"""The result of an aggregate is kept in memory only, and joined to itself."""
from pyspark import StorageLevel
from pyspark.sql import functions as F

CONF = {"spark.sql.autoBroadcastJoinThreshold": "-1"}


def main(spark, data):
    rows = spark.range(0, 300_000, numPartitions=4).select((F.col("id") % 150_000).alias("key"), *[F.rand(n).alias(f"m{n}") for n in range(8)])
    sums = rows.groupBy("key").agg(*[F.sum(f"m{n}").alias(f"m{n}") for n in range(8)]).persist(StorageLevel(False, True, False, True))
    sums.count()
    sums.select("key", "m0").join(sums.select("key", "m1"), "key").agg(F.max(F.col("m0") - F.col("m1"))).collect()
    sums.agg(F.min("m2")).collect()
