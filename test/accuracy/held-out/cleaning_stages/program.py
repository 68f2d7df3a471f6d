"""A raw table, a cleaned one and a summary are each cached, and the raw one is unpersisted."""
from pyspark.sql import functions as F


def main(spark, data):
    raw = spark.range(0, 300_000, numPartitions=6).select("id", F.md5(F.col("id").cast("string")).alias("code"), F.rand(1).alias("value")).cache()
    raw.count()
    clean = raw.where("value > 0.3").withColumn("code", F.upper("code")).cache()
    clean.count()
    raw.unpersist(blocking=True)
    summary = clean.groupBy(F.substring("code", 1, 3).alias("prefix")).agg(F.avg("value").alias("mean")).cache()
    summary.orderBy("mean").take(3)
    clean.agg(F.max("code")).collect()
