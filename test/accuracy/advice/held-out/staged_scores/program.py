"""Writes a costly join to disk once, and reports from the copy."""
from pyspark.sql import functions as F


def prepare(spark, data):
    spark.range(0, 300_000, numPartitions=4).selectExpr("id % 5000 as pupil", "rand(1) as mark").write.parquet(f"{data}/marks")
    spark.range(0, 5000, numPartitions=1).selectExpr("id as pupil", "id % 40 as school").write.parquet(f"{data}/pupils")


def main(spark, data):
    joined = spark.read.parquet(f"{data}/marks").join(spark.read.parquet(f"{data}/pupils"), "pupil")
    joined.write.mode("overwrite").parquet(f"{data}/staged")
    staged = spark.read.parquet(f"{data}/staged")
    best = staged.groupBy("school").agg(F.max("mark").alias("best")).localCheckpoint()
    print(best.count(), best.agg(F.min("best")).first())
    names = spark.createDataFrame([(n, f"school {n}") for n in range(40)], "school long, name string")
    names.join(best, "school").show(3)
    print(names.count())
