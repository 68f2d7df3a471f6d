"""Takes different figures from one table, and from a subset of it."""
from pyspark.sql import functions as F


def prepare(spark, data):
    spark.range(0, 400_000, numPartitions=4).selectExpr("id % 25 as region", "id % 7 as weekday", "rand(1) as sale", "rand(2) as cost").write.parquet(f"{data}/sales")


def main(spark, data):
    sales = spark.read.parquet(f"{data}/sales")
    print(sales.groupBy("region").agg(F.sum("sale")).collect())
    print(sales.where("weekday > 4").groupBy("region").agg(F.sum("sale")).collect())
    print(sales.groupBy("weekday").agg(F.avg("cost")).orderBy("weekday").collect())
    sales.describe("sale").show()
