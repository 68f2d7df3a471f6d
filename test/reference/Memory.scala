// Drives Spark's UnifiedMemoryManager and MemoryStore with several tasks at once. See memory.md.
package org.apache.spark.storage

import java.io.{File, PrintWriter}
import java.util.concurrent.Semaphore

import scala.collection.mutable
import scala.jdk.CollectionConverters._
import scala.reflect.{ClassTag, classTag}
import scala.util.Random

import org.json4s.{JNull, JObject, JValue}
import org.json4s.JsonDSL._
import org.json4s.jackson.JsonMethods.compact

import org.apache.spark.SparkConf
import org.apache.spark.memory.{Execution, MemoryMode, UnifiedMemoryManager}
import org.apache.spark.serializer.SerializerManager
import org.apache.spark.storage.memory.{BlockEvictionHandler, MemoryStore}
import org.apache.spark.util.SizeEstimator
import org.apache.spark.util.io.ChunkedByteBuffer

object Memory {
  private val Steps = 60

  /** A call on a thread of its own, which may have to wait. */
  private class Call[T](work: => T) {
    @volatile var result = Option.empty[T]
    private val thread = new Thread(() => result = Some(work))
    thread.setDaemon(true)
    thread.start()

    /** A thread that has been notified may still show as waiting, so it must be seen to stay so. */
    def settle(): Unit = {
      var calm = 0
      while (thread.isAlive && calm < 20) {
        Thread.sleep(1)
        calm = if (thread.getState == Thread.State.WAITING) calm + 1 else 0
      }
    }
  }

  private final class Run(random: Random, out: PrintWriter) {
    private val max = between(4 << 20, 24 << 20)
    private val fraction = pick(Seq(0.2, 0.5, 0.5, 0.8))
    private val conf = new SparkConf(false)
    private val manager = new UnifiedMemoryManager(conf, max, (max * fraction).toLong, 1)
    private val infos = new BlockInfoManager
    private val store: MemoryStore = new MemoryStore(conf, infos, new SerializerManager(new RecordSerializer, conf), manager,
      new BlockEvictionHandler {
        def dropFromMemory[T: ClassTag](id: BlockId, data: () => Either[Array[T], ChunkedByteBuffer]) = { store.remove(id); StorageLevel.NONE }
      })
    manager.setMemoryStore(store)

    private var waiter = Option.empty[(Int, Call[Long])]
    private val unrolls = mutable.Buffer.empty[Unroll]
    private var blocks = 0

    /** A put whose records come only when they are let through. */
    private final class Unroll(val id: BlockId, val records: Int, recordSize: Int, val asObjects: Boolean) {
      private def anObject = new Array[Byte](recordSize)
      val size: Long = if (asObjects) SizeEstimator.estimate(Array.fill(records)(anObject)) else records * recordSize
      var seen = 0
      private val gate = new Semaphore(0)
      private val arrived = new Semaphore(0)
      private def gated[T](record: => T) = Iterator.fill(records) {
        if (!gate.tryAcquire()) { arrived.release(); gate.acquire() }
        record
      }
      @volatile var stored = Option.empty[Boolean]
      private val thread = new Thread(() => {
        infos.lockNewBlockForWriting(id, new BlockInfo(StorageLevel.MEMORY_ONLY, ClassTag.Any, false))
        val fitted =
          if (asObjects) store.putIteratorAsValues(id, gated(anObject), MemoryMode.ON_HEAP, classTag[Array[Byte]]).left.map(_.close())
          else store.putIteratorAsBytes(id, gated(new Record(recordSize)), classTag[Record], MemoryMode.ON_HEAP).left.map(_.discard())
        if (fitted.isRight) infos.unlock(id) else infos.removeBlock(id)
        stored = Some(fitted.isRight)
        arrived.release()
      })
      thread.setDaemon(true)
      thread.start()
      arrived.acquire()

      def feed(count: Int): Unit = { seen += count; gate.release(count); arrived.acquire() }
    }

    private def between(low: Int, high: Int) = low + random.nextInt(high - low + 1)
    private def pick[T](items: collection.Seq[T]) = items(random.nextInt(items.size))

    /** The JVM does not say which of two waiters wakes first, so nothing is asked for while one waits. */
    private def step(): JObject = random.nextInt(10) match {
      case n if n < 4 && waiter.isEmpty =>
        val (task, bytes) = (between(0, 3), between(1, pick(Seq(max / 8, max / 2, max))))
        waiter = Some(task -> new Call(Execution.acquire(manager, bytes, task)))
        ("op" -> "acquire") ~ ("task" -> task) ~ ("bytes" -> bytes)
      case n if n < 6 =>
        val task = pick((0 to 3).filterNot(each => waiter.exists(_._1 == each)))
        Execution.release(manager, task)
        ("op" -> "release") ~ ("task" -> task)
      case n if unrolls.isEmpty || (n < 7 && unrolls.size < 3) =>
        val records = pick(Seq(1, between(2, 40), between(41, 600), between(601, 9000)))
        blocks += 1
        val id = if (random.nextInt(4) == 0) StreamBlockId(0, blocks) else RDDBlockId(between(1, 3), blocks)
        val unroll = new Unroll(id, records, between(max / 40, max / 4) / records, random.nextBoolean())
        unrolls += unroll
        ("op" -> "begin") ~ ("block" -> id.name) ~ ("records" -> records) ~ ("size" -> unroll.size) ~
        ("level" -> (if (unroll.asObjects) "MEMORY_ONLY" else "MEMORY_ONLY_SER")) ~ outcome(unroll)
      case _ =>
        val unroll = pick(unrolls)
        unroll.feed(between(1, 2 * unroll.records).min(unroll.records - unroll.seen))
        ("op" -> "feed") ~ ("block" -> unroll.id.name) ~ ("seen" -> unroll.seen) ~ outcome(unroll)
    }

    private def outcome(unroll: Unroll): JObject = {
      if (unroll.stored.isDefined) unrolls -= unroll
      "stored" -> unroll.stored.fold[JValue](JNull)(stored => stored)
    }

    private def state(): JObject = {
      waiter.foreach(_._2.settle())
      waiter = waiter.filter(_._2.result.isEmpty)
      val entries = Private.field[java.util.Map[BlockId, AnyRef]](store.getClass, store, "entries")
      ("waiting" -> waiter.toList.map(_._1)) ~ ("held" -> (0 to 3).toList.map(Execution.heldBy(manager, _))) ~
      ("storageUsed" -> manager.storageMemoryUsed) ~ ("blocks" -> entries.keySet.asScala.toList.map(_.name))
    }

    def record(): Unit = {
      out.println(compact(("memory" -> max) ~ ("storageFraction" -> fraction)))
      for (_ <- 1 to Steps) out.println(compact(step() ~ ("after" -> state())))
    }
  }

  /** DIR COUNT SEED: writes that many random runs, each step with Spark's state after it. */
  def main(args: Array[String]): Unit = {
    val Array(dir, count, seed) = args
    new File(dir).mkdirs()
    val random = new Random(seed.toLong)
    for (n <- 0 until count.toInt) {
      val out = new PrintWriter(s"$dir/memory-$seed-$n.jsonl")
      new Run(new Random(random.nextLong()), out).record()
      out.close()
    }
    System.exit(0)
  }
}
