"""A cached table is sorted within its partitions and written by a column, and then summed up."""
from pyspark.sql import functions as F


def main(spark, data):
    table = spark.range(0, 300_000, numPartitions=6).select((F.col("id") % 3).alias("part"), *[F.rand(n).alias(f"m{n}") for n in range(8)]).cache()
    table.write.mode("overwrite").partitionBy("part").parquet(f"{data}/parts")
    table.select("part", "m0").distinct().groupBy("part").count().collect()
    table.describe("m1").collect()
