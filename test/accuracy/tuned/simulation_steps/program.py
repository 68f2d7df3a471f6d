"""Each step of a loop caches its state and unpersists the one before."""
from pyspark.sql import functions as F

COLUMNS = [f"x{n}" for n in range(6)]


def main(spark, data):
    state = spark.range(0, 240_000, numPartitions=6).select(*[F.rand(n).alias(x) for n, x in enumerate(COLUMNS)]).cache()
    state.count()
    for step in range(3):
        following = state.select(*[(F.col(x) * 0.9 + F.sin(x) * step).alias(x) for x in COLUMNS]).cache()
        following.agg(F.avg("x0")).collect()
        state.unpersist(blocking=True)
        state = following
