"""Joins each day's visits to the pages. No two days share their input."""


def prepare(spark, data):
    spark.range(0, 240_000, numPartitions=2).selectExpr("int(id % 3) as day", "pmod(hash(id), 500) as page", "rand(1) as stay").write.partitionBy("day").parquet(f"{data}/visits")
    spark.range(0, 500, numPartitions=1).selectExpr("int(id) as page", "id % 8 as section").write.parquet(f"{data}/pages")


def main(spark, data):
    visits, pages = spark.read.parquet(f"{data}/visits"), spark.read.parquet(f"{data}/pages")
    for day in range(3):
        visits.where(f"day = {day}").join(pages, "page").groupBy("section").avg("stay").write.mode("overwrite").parquet(f"{data}/day{day}")
