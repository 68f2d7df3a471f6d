"""Ranks the entries of a ledger within each book, with too little memory for the sort."""
from pyspark.sql import Window, functions as F

CONF = {"spark.sql.shuffle.partitions": "2", "spark.sql.adaptive.enabled": "false"}


def prepare(spark, data):
    spark.range(0, 1_500_000, numPartitions=4).selectExpr("id % 1000 as book", "rand(1) as at", "repeat(string(id % 97), 40) as memo").write.parquet(f"{data}/ledger")


def main(spark, data):
    rank = F.row_number().over(Window.partitionBy("book").orderBy("at"))
    spark.read.parquet(f"{data}/ledger").withColumn("rank", rank).write.format("noop").mode("overwrite").save()
