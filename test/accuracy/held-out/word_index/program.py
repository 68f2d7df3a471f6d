"""The groups of an RDD are kept in memory only, and looked through three times."""
import hashlib


def main(spark, data):
    pairs = spark.sparkContext.range(0, 150_000, numSlices=4).map(lambda n: (n % 3000, hashlib.sha384(str(n).encode()).hexdigest()))
    index = pairs.groupByKey(8).mapValues(list).cache()
    index.count()
    index.mapValues(len).values().sum()
    index.filter(lambda it: it[0] < 3).collect()
