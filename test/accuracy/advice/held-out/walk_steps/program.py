"""Moves particles step by step, and never lets an old step go."""
import random


def main(spark, data):
    state = spark.sparkContext.parallelize(range(2000), 4).map(lambda n: random.Random(n).randbytes(4096)).cache()
    print(state.count())
    for _ in range(3):
        state = state.map(lambda it: it[1:] + it[:1]).cache()
        print(state.map(lambda it: it[0]).sum(), state.map(lambda it: it[1]).max())
