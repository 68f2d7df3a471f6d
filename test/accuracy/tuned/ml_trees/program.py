"""MLlib's random forest caches its bagged points."""
from pyspark.ml.feature import VectorAssembler
from pyspark.ml.regression import RandomForestRegressor
from pyspark.sql import functions as F

FEATURES = [f"x{n}" for n in range(10)]


def main(spark, data):
    rows = spark.range(0, 80_000, numPartitions=4).select(F.rand(99).alias("label"), *[F.rand(n).alias(x) for n, x in enumerate(FEATURES)])
    train = VectorAssembler(inputCols=FEATURES, outputCol="features").transform(rows).select("label", "features").cache()
    RandomForestRegressor(numTrees=3, maxDepth=2, seed=1).fit(train)
