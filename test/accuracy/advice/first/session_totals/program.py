"""Totals each player's sessions, and asks three things of the totals."""
from pyspark.sql import functions as F


def prepare(spark, data):
    spark.range(0, 900_000, numPartitions=4).selectExpr("pmod(hash(id), 60000) as player", "rand(1) as hours", "rand(2) as spent").write.parquet(f"{data}/sessions")


def main(spark, data):
    totals = spark.read.parquet(f"{data}/sessions").groupBy("player").agg(F.sum("hours").alias("hours"), F.sum("spent").alias("spent"))
    print(totals.count())
    print(totals.orderBy(F.desc("spent")).limit(5).collect())
    totals.where("hours > 9").write.mode("overwrite").parquet(f"{data}/keen")
