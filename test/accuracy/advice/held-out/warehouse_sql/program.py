"""Caches a summary in SQL, and drops it before the last two reports."""


def prepare(spark, data):
    spark.range(0, 800_000, numPartitions=4).selectExpr("pmod(hash(id), 50000) as sku", "rand(1) as units").write.parquet(f"{data}/moves")


def main(spark, data):
    spark.read.parquet(f"{data}/moves").createOrReplaceTempView("moves")
    spark.sql("create temp view levels as select sku, sum(units) as level, count(*) as n from moves group by sku")
    spark.sql("cache table levels")
    print(spark.sql("select max(level) from levels").collect())
    spark.sql("uncache table levels")
    print(spark.sql("select count(*) from levels where level < 5").collect())
    print(spark.sql("select n, avg(level) from levels group by n").collect())
