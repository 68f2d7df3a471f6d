"""An RDD of files is kept in memory only, and its first job reads each partition twice."""
import hashlib


def prepare(spark, data):
    spark.sparkContext.range(0, 120_000, numSlices=6).map(lambda n: hashlib.sha512(str(n).encode()).hexdigest()).saveAsTextFile(f"{data}/keys")


def main(spark, data):
    keys = spark.sparkContext.textFile(f"{data}/keys").map(str.upper).cache()
    keys.map(len).zip(keys.map(len)).count()
    keys.first()
    keys.union(keys).count()
