"""Parquet sales are cached, and summed by day, by shop and by both."""
from pyspark.sql import functions as F

CONF = {"spark.sql.files.maxPartitionBytes": "3m", "spark.sql.files.openCostInBytes": "1m"}


def prepare(spark, data):
    spark.range(0, 400_000, numPartitions=10).select((F.col("id") % 60).alias("day"), (F.col("id") % 97).alias("shop"), *[F.rand(n).alias(f"m{n}") for n in range(7)]).write.parquet(f"{data}/sales")


def main(spark, data):
    sales = spark.read.parquet(f"{data}/sales").cache()
    for keys in (["day"], ["shop"], ["day", "shop"]):
        sales.groupBy(*keys).agg(F.sum("m0")).collect()
