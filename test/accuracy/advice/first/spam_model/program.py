"""Fits a logistic regression, which caches its own input."""
from pyspark.ml.classification import LogisticRegression
from pyspark.ml.feature import VectorAssembler


def prepare(spark, data):
    spark.range(0, 40_000, numPartitions=2).selectExpr(*[f"rand({n}) as f{n}" for n in range(5)]).selectExpr("*", "double(f0 + f1 > 1) as label").write.parquet(f"{data}/mail")


def main(spark, data):
    mail = VectorAssembler(inputCols=[f"f{n}" for n in range(5)], outputCol="features").transform(spark.read.parquet(f"{data}/mail"))
    print(LogisticRegression(maxIter=4).fit(mail).coefficients)
