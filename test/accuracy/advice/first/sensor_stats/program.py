"""Calibrates readings with the RDD API, and takes their statistics."""
import time


def calibrate(rows):
    time.sleep(0.8)
    return [(row % 50, row * 0.5) for row in rows]


def main(spark, data):
    readings = spark.sparkContext.parallelize(range(200_000), 8).mapPartitions(calibrate).cache()
    n = readings.count()
    mean = readings.values().sum() / n
    readings.unpersist()
    print(readings.values().map(lambda it: (it - mean) ** 2).sum() / n)
    print(readings.reduceByKey(max).collect())
