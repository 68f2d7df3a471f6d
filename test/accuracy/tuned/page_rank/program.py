"""The links of a graph are kept in memory only, and joined in each of three rounds."""
import random


def main(spark, data):
    def page(n):
        draw = random.Random(n)
        return n, [draw.randrange(20_000) for _ in range(3)] + [draw.randbytes(700)]

    links = spark.sparkContext.range(0, 20_000, numSlices=6).map(page).partitionBy(6).cache()
    ranks = links.mapValues(lambda _: 1.0)
    for _ in range(3):
        ranks = links.join(ranks, 6).flatMap(lambda it: [(to, it[1][1] / 3) for to in it[1][0][:3]]).reduceByKey(lambda a, b: a + b, 6)
    ranks.count()
