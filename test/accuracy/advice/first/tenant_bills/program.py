"""Bills each tenant. One of them has most of the events."""
import time


def bill(events):
    events = list(events)
    time.sleep(len(events) / 4000)
    yield len(events)


def main(spark, data):
    events = spark.sparkContext.parallelize(range(100_000), 4).map(lambda n: (n % 16 if n % 5 == 0 else 15, n))
    print(events.partitionBy(16, lambda key: key).mapPartitions(bill).collect())
