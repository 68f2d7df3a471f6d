"""An RDD of parsed log lines is kept in memory only, and read by three actions."""
import hashlib


def prepare(spark, data):
    line = lambda n: f"{n % 977} /item/{hashlib.sha256(str(n).encode()).hexdigest()} {200 + n % 5} {n * 7919 % 10007}"
    spark.sparkContext.range(0, 200_000, numSlices=8).map(line).saveAsTextFile(f"{data}/log")


def main(spark, data):
    hits = spark.sparkContext.textFile(f"{data}/log").map(lambda line: tuple(line.split())).cache()
    hits.count()
    hits.map(lambda hit: (hit[2], 1)).reduceByKey(lambda a, b: a + b, 2).collect()
    hits.filter(lambda hit: hit[0] == "7").count()
