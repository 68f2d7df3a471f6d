"""On three executors, a cached table is only ever read through a coalesce, and then grouped into lists."""
from pyspark.sql import functions as F

CONF = {"spark.sql.adaptive.enabled": "false"}


def main(spark, data):
    table = spark.range(0, 450_000, numPartitions=9).select((F.col("id") % 100).alias("key"), *[F.rand(n).alias(f"m{n}") for n in range(7)]).cache()
    table.count()
    table.coalesce(3).groupBy("key").agg(F.collect_list("m0").alias("all")).select(F.max(F.size("all"))).collect()
