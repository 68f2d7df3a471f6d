"""Caches each batch, uses it twice, and lets it go."""
import random


def main(spark, data):
    for batch in range(3):
        rows = spark.sparkContext.parallelize(range(1500), 4).map(lambda n: (n % 9, random.Random(n).randbytes(4096))).cache()
        print(rows.count(), rows.mapValues(len).reduceByKey(max).sortByKey().collect())
        rows.unpersist()
