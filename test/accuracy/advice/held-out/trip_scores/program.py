"""Scores trips for several thresholds. A helper builds the DataFrame anew each time."""
from pyspark.sql import Window, functions as F


def prepare(spark, data):
    spark.range(0, 500_000, numPartitions=4).selectExpr("id % 20000 as driver", "rand(1) as started", "rand(2) * 40 as km").write.orc(f"{data}/trips")


def with_gaps(spark, data):
    before = F.lag("started").over(Window.partitionBy("driver").orderBy("started"))
    return spark.read.orc(f"{data}/trips").withColumn("gap", F.col("started") - before)


def main(spark, data):
    for limit in (0.01, 0.05, 0.2):
        print(limit, with_gaps(spark, data).where(F.col("gap") > limit).count())
