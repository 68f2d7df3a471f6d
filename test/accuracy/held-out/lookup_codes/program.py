"""A cached table is joined to two small ones, which Spark chooses to broadcast."""
from pyspark.sql import functions as F


def main(spark, data):
    calls = spark.range(0, 420_000, numPartitions=12).select((F.col("id") % 200).alias("country"), (F.col("id") % 5000).alias("plan"), *[F.rand(n).alias(f"m{n}") for n in range(8)]).cache()
    countries = spark.range(200).select(F.col("id").alias("country"), (F.col("id") % 6).alias("zone"))
    plans = spark.range(5000).select(F.col("id").alias("plan"), F.rand(1).alias("rate"))
    calls.join(countries, "country").join(plans, "plan").groupBy("zone").agg(F.sum(F.col("m0") * F.col("rate"))).collect()
    calls.where("m1 > 0.99999").collect()
