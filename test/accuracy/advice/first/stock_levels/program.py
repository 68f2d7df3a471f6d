"""Reports on stock, with the join cached for as long as it is needed."""
from pyspark.sql import functions as F


def prepare(spark, data):
    spark.range(0, 200_000, numPartitions=4).selectExpr("id % 40 as depot", "pmod(hash(id), 9000) as part", "rand(1) as units").write.parquet(f"{data}/stock")
    spark.range(0, 9_000, numPartitions=1).selectExpr("int(id) as part", "id % 12 as family").write.parquet(f"{data}/parts")


def main(spark, data):
    stock, parts = spark.read.parquet(f"{data}/stock"), spark.read.parquet(f"{data}/parts")
    print(stock.count(), stock.where("units < 0.01").count())
    held = stock.join(parts, "part").cache()
    held.groupBy("family").sum("units").show()
    held.groupBy("depot").agg(F.countDistinct("part")).orderBy("depot").write.mode("overwrite").csv(f"{data}/range")
    held.unpersist()
    print(stock.groupBy("depot").max("units").collect())
