"""A table is repartitioned, cached and written as CSV."""
from pyspark.sql import functions as F


def main(spark, data):
    rows = spark.range(0, 360_000, numPartitions=3).select("id", *[F.rand(n).alias(f"m{n}") for n in range(8)]).repartition(16).cache()
    rows.count()
    rows.select("id", "m0").write.mode("overwrite").csv(f"{data}/export")
