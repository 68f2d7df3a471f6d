"""Exploded JSON is kept in memory only, and aggregated by a key of many values."""
from pyspark import StorageLevel
from pyspark.sql import functions as F

CONF = {"spark.sql.files.maxPartitionBytes": "3m"}


def prepare(spark, data):
    tags = F.array(*[F.md5((F.col("id") * n % 60_000).cast("string")) for n in (3, 5, 7)])
    spark.range(0, 100_000, numPartitions=6).select("id", tags.alias("tags"), F.rand(1).alias("weight")).write.json(f"{data}/posts")


def main(spark, data):
    posts = spark.read.json(f"{data}/posts", schema="id long, tags array<string>, weight double")
    tagged = posts.select("id", "weight", F.explode("tags").alias("tag")).persist(StorageLevel.MEMORY_ONLY)
    tagged.count()
    tagged.groupBy("tag").agg(F.sum("weight").alias("weight")).where("weight > 9").collect()
    tagged.agg(F.max("weight")).collect()
