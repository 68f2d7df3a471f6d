"""Builds features step by step, and caches every step."""
from pyspark.sql import functions as F


def prepare(spark, data):
    spark.range(0, 300_000, numPartitions=4).selectExpr("id", "id % 5000 as account", *[f"rand({n}) as x{n}" for n in range(6)]).write.parquet(f"{data}/payments")
    spark.range(0, 200_000, numPartitions=2).selectExpr("id", "md5(string(id)) as note", "rand(9) as risk").write.parquet(f"{data}/audits")


def main(spark, data):
    clean = spark.read.parquet(f"{data}/payments").where("x0 > 0.01").cache()
    print(clean.count())
    scaled = clean.select("account", *[(F.col(f"x{n}") * 2).alias(f"y{n}") for n in range(6)]).cache()
    print(scaled.count())
    print(scaled.agg(F.avg("y1")).first())
    audits = spark.read.parquet(f"{data}/audits").where("risk > 0.1").persist()
    audits.write.mode("overwrite").parquet(f"{data}/risky")
    print(scaled.agg(F.max("y2")).first())
