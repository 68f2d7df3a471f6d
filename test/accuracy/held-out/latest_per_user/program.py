"""The latest events of each user are picked by a window, from a cached table."""
from pyspark.sql import Window, functions as F


def main(spark, data):
    events = spark.range(0, 400_000, numPartitions=8).select("id", (F.col("id") % 20_000).alias("user"), *[F.rand(n).alias(f"m{n}") for n in range(7)]).cache()
    events.count()
    rank = F.row_number().over(Window.partitionBy("user").orderBy(F.desc("id")))
    events.select("user", "id", "m0").withColumn("rank", rank).where("rank = 1").agg(F.avg("m0")).collect()
