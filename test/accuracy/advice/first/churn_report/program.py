"""Reports on subscribers and their calls, in SQL."""


def prepare(spark, data):
    spark.range(0, 1_500_000, numPartitions=4).selectExpr("pmod(hash(id), 300000) as line", "rand(1) * 60 as minutes", "id % 7 as day").write.parquet(f"{data}/calls")
    spark.range(0, 300_000, numPartitions=2).selectExpr("int(id) as line", "id % 9 as plan", "id % 11 = 0 as gone").write.parquet(f"{data}/subscribers")


def main(spark, data):
    for name in ("calls", "subscribers"):
        spark.read.parquet(f"{data}/{name}").createOrReplaceTempView(name)
    usage = spark.sql("select /*+ merge(s) */ c.*, s.plan, s.gone from calls c join subscribers s on c.line = s.line")
    usage.createOrReplaceTempView("usage")
    spark.sql("select plan, sum(minutes) from usage group by plan").show()
    spark.sql("select day, count(*) from usage where gone group by day").show()
    spark.sql("select gone, avg(minutes) from usage group by gone").collect()
    spark.sql("select plan, day, max(minutes) m from usage group by plan, day").write.mode("overwrite").json(f"{data}/peaks")
