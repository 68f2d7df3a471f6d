"""A cached table of facts is joined to a broadcast dimension, twice."""
from pyspark.sql import functions as F


def main(spark, data):
    facts = spark.range(0, 360_000, numPartitions=8).select(
        (F.col("id") % 40_000).alias("product"), *[F.rand(n).alias(f"m{n}") for n in range(8)]
    ).cache()
    products = spark.range(0, 40_000, numPartitions=2).select(F.md5(F.col("id").cast("string")).alias("code"), F.col("id").alias("product"))
    facts.count()
    sold = facts.join(F.broadcast(products), "product")
    sold.agg(F.max("code"), F.sum("m1")).collect()
    sold.where("m2 > 0.9999").collect()
