"""The result of a window function is cached, so the sort and the cache take memory together."""
from pyspark.sql import Window, functions as F


def main(spark, data):
    payments = spark.range(0, 300_000, numPartitions=4).select("id", (F.col("id") % 5000).alias("account"), *[F.rand(n).alias(f"m{n}") for n in range(5)])
    totals = payments.withColumn("total", F.sum("m0").over(Window.partitionBy("account").orderBy("id"))).cache()
    totals.agg(F.max("total")).collect()
    totals.where("total > 25").count()
