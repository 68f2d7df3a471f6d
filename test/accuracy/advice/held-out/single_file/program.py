"""Signs contracts, and writes them as one file."""
import time

from pyspark.sql import functions as F


def prepare(spark, data):
    spark.range(0, 4_000, numPartitions=4).write.parquet(f"{data}/contracts")


def main(spark, data):
    @F.udf("string")
    def sign(contract):
        time.sleep(0.005)
        return hex(contract)

    spark.read.parquet(f"{data}/contracts").withColumn("seal", sign("id")).coalesce(1).write.mode("overwrite").csv(f"{data}/signed")
