"""A local checkpoint and a cached table meet in a sort-merge join."""
from pyspark.sql import functions as F

CONF = {"spark.sql.autoBroadcastJoinThreshold": "-1"}


def main(spark, data):
    left = spark.range(0, 120_000, numPartitions=4).select("id", F.rand(1).alias("a")).localCheckpoint()
    right = spark.range(0, 300_000, numPartitions=6).select("id", *[F.rand(n).alias(f"m{n}") for n in range(8)]).cache()
    left.join(right, "id").agg(F.sum(F.col("a") * F.col("m1"))).collect()
