"""A table is cached and split at random, and MLlib's linear regression is fitted to one part."""
from pyspark.ml.feature import VectorAssembler
from pyspark.ml.regression import LinearRegression
from pyspark.sql import functions as F

FEATURES = [f"x{n}" for n in range(12)]


def main(spark, data):
    rows = spark.range(0, 200_000, numPartitions=6).select(F.rand(50).alias("label"), *[F.rand(n).alias(x) for n, x in enumerate(FEATURES)]).cache()
    train, test = rows.randomSplit([0.8, 0.2], 1)
    LinearRegression(maxIter=2).fit(VectorAssembler(inputCols=FEATURES, outputCol="features").transform(train))
    test.count()
