"""Renders the map tiles that a gzipped file lists."""
import time


def prepare(spark, data):
    spark.range(0, 600, numPartitions=1).selectExpr("string(id)").write.text(f"{data}/tiles", compression="gzip")


def render(tile):
    time.sleep(0.04)
    return len(tile)


def main(spark, data):
    tiles = spark.sparkContext.textFile(f"{data}/tiles")
    print(tiles.map(render).sum())
