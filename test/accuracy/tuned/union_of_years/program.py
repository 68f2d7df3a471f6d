"""On three cores, two cached tables are read together through a union."""
from pyspark.sql import functions as F


def main(spark, data):
    def year(rows, partitions, seed):
        return spark.range(0, rows, numPartitions=partitions).select(F.md5((F.col("id") + seed).cast("string")).alias("key"), F.rand(seed).alias("amount")).cache()

    last, this = year(300_000, 6, 1), year(160_000, 3, 2)
    last.count()
    both = last.union(this)
    both.agg(F.sum("amount")).collect()
    both.orderBy(F.desc("amount")).take(5)
