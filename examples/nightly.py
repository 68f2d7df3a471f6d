"""Reports on a day of orders. It has three caching mistakes."""
from pyspark.sql import functions as F


def prepare(spark, data):
    spark.range(0, 2_000_000, numPartitions=4).selectExpr("id", "pmod(hash(id), 400000) as user", "rand(1) * 90 as amount").write.parquet(f"{data}/orders")
    spark.range(0, 400_000, numPartitions=2).selectExpr("int(id) as user", "id % 30 as country", "md5(string(id)) as email").write.parquet(f"{data}/users")
    spark.range(0, 600_000, numPartitions=4).selectExpr("id", "id % 50 as page", "rand(2) as seconds").write.parquet(f"{data}/clicks")


def main(spark, data):
    orders = spark.read.parquet(f"{data}/orders")
    orders.createOrReplaceTempView("orders")
    spark.catalog.cacheTable("orders")
    sales = orders.join(spark.read.parquet(f"{data}/users").hint("merge"), "user")
    print(sales.groupBy("country").sum("amount").collect())
    print(sales.agg(F.max("amount"), F.min("email")).collect())
    print(sales.where("amount > 89").groupBy("country").count().collect())
    clicks = spark.read.parquet(f"{data}/clicks").cache()
    print(clicks.groupBy("page").avg("seconds").collect())
