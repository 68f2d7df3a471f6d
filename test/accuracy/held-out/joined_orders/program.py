"""The result of a sort-merge join is cached, and reported on twice."""
from pyspark.sql import functions as F

CONF = {"spark.sql.autoBroadcastJoinThreshold": "-1"}


def main(spark, data):
    orders = spark.range(0, 300_000, numPartitions=4).select((F.col("id") % 30_000).alias("customer"), *[F.rand(n).alias(f"m{n}") for n in range(5)])
    customers = spark.range(0, 30_000, numPartitions=2).select(F.col("id").alias("customer"), F.rand(9).alias("score"))
    joined = orders.join(customers, "customer").withColumn("receipt", F.md5(F.col("m0").cast("string"))).cache()
    joined.agg(F.sum("score")).collect()
    joined.where("m1 > 0.9999").collect()
