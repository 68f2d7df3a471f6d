"""MLlib's logistic regression caches its instances in blocks."""
from pyspark.ml.classification import LogisticRegression
from pyspark.ml.feature import VectorAssembler
from pyspark.sql import functions as F

FEATURES = [f"x{n}" for n in range(24)]


def main(spark, data):
    rows = spark.range(0, 100_000, numPartitions=6).select((F.col("id") % 2).alias("label"), *[(F.randn(n) + F.col("id") % 2).alias(x) for n, x in enumerate(FEATURES)])
    LogisticRegression(maxIter=2).fit(VectorAssembler(inputCols=FEATURES, outputCol="features").transform(rows))
