"""Scans decoded reads several times, with too little memory for them."""
import random
import time


def decode(ids):
    time.sleep(0.5)
    return [random.Random(n).randbytes(16_384) for n in ids]


def main(spark, data):
    reads = spark.sparkContext.parallelize(range(4_800), 12).mapPartitions(decode).setName("reads").cache()
    for offset in range(4):
        print(reads.map(lambda it: it[offset]).sum())
