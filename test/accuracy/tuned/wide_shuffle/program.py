"""A cached table is shuffled into so many partitions that its writers sort in pages."""
from pyspark.sql import functions as F


def main(spark, data):
    table = spark.range(0, 300_000, numPartitions=6).select("id", *[F.rand(n).alias(f"m{n}") for n in range(8)]).cache()
    table.count()
    table.repartition(210, "id").limit(5).collect()
    table.select("id", "m0").distinct().count()
