"""An RDD of readings is kept in memory and on disk, and a second is derived from it."""
import random

from pyspark import StorageLevel


def main(spark, data):
    readings = spark.sparkContext.range(0, 24_000, numSlices=12).map(lambda n: (n % 40, random.Random(n).randbytes(900))).persist(StorageLevel.MEMORY_AND_DISK)
    heads = readings.mapValues(lambda it: it[:300]).persist(StorageLevel.MEMORY_AND_DISK)
    readings.count()
    heads.mapValues(sum).reduceByKey(max, 2).collect()
    heads.count()
