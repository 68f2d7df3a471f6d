"""Text files are cached as they are, sampled with take, and then counted."""
import hashlib


def prepare(spark, data):
    spark.sparkContext.range(0, 120_000, numSlices=7).map(lambda n: hashlib.sha512(str(n).encode()).hexdigest()).saveAsTextFile(f"{data}/keys")


def main(spark, data):
    lines = spark.sparkContext.textFile(f"{data}/keys").cache()
    lines.take(3)
    lengths = lines.map(lambda line: (line[:2], line[:40])).cache()
    lengths.count()
    lengths.countByKey()
    lines.count()
