"""Looks up addresses with a slow service, then checks and exports them."""
import time

from pyspark.sql import functions as F


def prepare(spark, data):
    spark.range(0, 2_000, numPartitions=4).selectExpr("id", "concat(id, ' High Street') as address").write.csv(f"{data}/addresses", header=True)


def main(spark, data):
    @F.udf("double")
    def latitude(address):
        time.sleep(0.002)
        return len(address) * 3.5

    placed = spark.read.csv(f"{data}/addresses", header=True).withColumn("lat", latitude("address"))
    print(placed.agg(F.min("lat")).first())
    placed.write.mode("overwrite").parquet(f"{data}/placed")
    print(placed.groupBy(F.floor("lat")).count().collect())
