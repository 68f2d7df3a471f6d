"""Ranks pages, with the links cached."""
from operator import add


def main(spark, data):
    edges = spark.sparkContext.parallelize(range(30_000), 2).map(lambda n: (n % 3000, n * 7919 % 2999))
    links = edges.groupByKey(2).mapValues(list).cache()
    ranks = links.mapValues(lambda _: 1.0)
    for _ in range(3):
        shares = links.join(ranks, 2).flatMap(lambda it: [(to, it[1][1] / len(it[1][0])) for to in it[1][0]])
        ranks = shares.reduceByKey(add, 2).mapValues(lambda it: 0.15 + 0.85 * it)
    print(ranks.sortBy(lambda it: -it[1]).take(3))
