"""A sorted table is cached, and searched twice."""
from pyspark.sql import functions as F


def main(spark, data):
    index = spark.range(0, 280_000, numPartitions=4).select(F.sha1(F.col("id").cast("string")).alias("key"), "id", F.rand(1).alias("score")).orderBy("key").cache()
    index.count()
    index.where("score > 0.9999").collect()
    index.agg(F.avg("score")).collect()
