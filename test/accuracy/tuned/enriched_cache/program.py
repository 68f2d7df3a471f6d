"""The result of a broadcast join on a text key is cached."""
from pyspark.sql import functions as F


def main(spark, data):
    key = lambda column: F.md5(column.cast("string")).alias("key")
    users = spark.range(0, 60_000, numPartitions=2).select(key(F.col("id")), F.rand(1).alias("age"))
    visits = spark.range(0, 300_000, numPartitions=6).select(key(F.col("id") % 60_000), F.rand(2).alias("stay"), "id")
    enriched = visits.join(F.broadcast(users), "key").cache()
    enriched.count()
    enriched.groupBy(F.col("id") % 7).agg(F.avg("age")).collect()
