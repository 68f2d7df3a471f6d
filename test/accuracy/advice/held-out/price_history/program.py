"""Caches a table of prices that is larger than memory, and reads it three times."""
from pyspark.sql import functions as F


def main(spark, data):
    prices = spark.range(0, 900_000, numPartitions=12).select("id", *[F.rand(n).alias(f"p{n}") for n in range(8)]).cache()
    for column in ("p0", "p3", "p7"):
        print(prices.agg(F.avg(column)).first())
