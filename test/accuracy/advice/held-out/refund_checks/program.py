"""Removes duplicate refunds, checks them, and writes them."""
from pyspark.sql import functions as F


def prepare(spark, data):
    spark.range(0, 600_000, numPartitions=4).selectExpr("id % 400000 as refund", "rand(1) as amount", "id % 13 as shop").write.json(f"{data}/refunds")


def main(spark, data):
    refunds = spark.read.schema("refund long, amount double, shop long").json(f"{data}/refunds").dropDuplicates(["refund"])
    assert refunds.where(F.col("amount") < 0).count() == 0
    print(refunds.groupBy("shop").count().collect())
    refunds.write.mode("overwrite").parquet(f"{data}/clean")
