"""JSON events are kept in memory only, and filtered four ways."""
from pyspark import StorageLevel
from pyspark.sql import functions as F

CONF = {"spark.sql.files.maxPartitionBytes": "4m"}


def prepare(spark, data):
    spark.range(0, 200_000, numPartitions=6).select("id", F.sha2(F.col("id").cast("string"), 256).alias("session"), F.rand(1).alias("wait")).write.json(f"{data}/events")


def main(spark, data):
    events = spark.read.json(f"{data}/events", schema="id long, session string, wait double").persist(StorageLevel(False, True, False, True))
    for low in (0.2, 0.4, 0.6, 0.8):
        events.where(F.col("wait") > low).count()
