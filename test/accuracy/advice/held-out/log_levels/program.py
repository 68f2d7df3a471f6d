"""Parses a log with a slow parser, and counts three things in it."""
import time


def prepare(spark, data):
    spark.range(0, 40_000, numPartitions=4).selectExpr("concat(id % 5, ' ', id % 97)").write.text(f"{data}/server")


def parse(lines):
    time.sleep(1.2)
    return [tuple(map(int, line.split())) for line in lines]


def main(spark, data):
    records = spark.sparkContext.textFile(f"{data}/server").mapPartitions(parse)
    print(records.count())
    print(records.filter(lambda it: it[0] == 4).count())
    print(records.countByKey())
