"""Sums two batches, and waits on the driver for an outside system in between."""
import time


def main(spark, data):
    sc = spark.sparkContext
    print(sc.parallelize(range(1000), 2).sum())
    time.sleep(35)
    print(sc.parallelize(range(2000), 2).sum())
