"""Three large partitions of text that compresses well are cached at once."""
from pyspark.sql import functions as F


def main(spark, data):
    notes = spark.range(0, 150_000, numPartitions=3).select("id", F.concat(F.repeat(F.lit("all is well "), 14), "id").alias("note")).cache()
    notes.count()
    notes.agg(F.max(F.length("note"))).collect()
