"""A table is cached by SQL, in partitions of very different sizes."""
from pyspark.sql import functions as F


def main(spark, data):
    spark.range(0, 300_000, numPartitions=4).select(
        F.floor(F.pow(F.rand(9), 2) * 20).alias("tenant"), *[F.rand(n).alias(f"m{n}") for n in range(8)]
    ).repartition(8, "tenant").createOrReplaceTempView("usage")
    spark.sql("CACHE TABLE usage")
    spark.sql("SELECT tenant, sum(m0) FROM usage GROUP BY tenant").collect()
    spark.sql("SELECT max(m3) FROM usage WHERE m1 < 0.5").collect()
