// When two queries do the same work.
import { describe, expect, test } from "vitest";
import { outlineOf } from "../../src/io/event-log/plan-outline.ts";
import { madeUpLog, rdd } from "../import/made-up-log.ts";

const node = (nodeName, text, ...children) => ({
  nodeName,
  simpleString: `${nodeName} ${text}`,
  children,
  metrics: [],
});
const scan = (path, columns = "k#1,v#2") => ({
  ...node("Scan parquet", ""),
  simpleString: `FileScan parquet [${columns}] Batched: true, Location: InMemoryFileIndex(1 paths)[${path}], PartitionFilters: []`,
});
const filter = (condition, child) => node("Filter", condition, child);
const join = (left, kind = "SortMergeJoin") => node(kind, "[k#1], [k#3], Inner", left, scan("file:/users", "k#3"));
const total = (child, call = "sum(v#2)") => ({
  ...node("HashAggregate", "", child),
  simpleString: `HashAggregate(keys=[k#1], functions=[${call}])`,
});
const write = (path) =>
  node("Execute InsertIntoHadoopFsRelationCommand", `${path}, false, Parquet`, scan("file:/other"));
const ORDERS = scan("file:/orders");

/** Each plan is a query with one stage, which runs all of it in ten seconds. */
async function changesFor(plans, descriptionOf = () => "count") {
  const log = madeUpLog();
  for (const [id, plan] of plans.entries()) {
    log.events.push({
      Event: "org.apache.spark.sql.execution.ui.SparkListenerSQLExecutionStart",
      executionId: id,
      description: descriptionOf(id),
      sparkPlanInfo: { ...plan, metrics: [{ accumulatorId: id }] },
    });
    log.job({ ...rdd(id, { level: "NONE" }), properties: { "spark.sql.execution.id": String(id) } }, { ms: 10_000 });
    log.events.at(-2)["Stage Info"].Accumulables = [{ ID: id }];
  }
  return (await log.load()).cluster.run("advise").findings.map(({ change }) => change);
}

describe("these repeat their work", () => {
  const [JOIN, TOTAL] = ["cache the join of orders, users", "cache the aggregation of orders by k"];
  test.each([
    [
      "a join, pruned and by another algorithm",
      join(ORDERS),
      join(scan("file:/orders", "k#1"), "BroadcastHashJoin"),
      JOIN,
    ],
    ["a join, with a filter pushed into one", join(filter("(v#2 > 1)", ORDERS)), join(ORDERS), JOIN],
    ["an aggregation, with a filter on its key", total(ORDERS), total(filter("(k#1 > 1)", ORDERS)), TOTAL],
    ["an aggregation, with a function pruned", total(ORDERS, "sum(v#2), max(v#2)"), total(ORDERS), TOTAL],
  ])("%s", async (_, first, second, change) => {
    expect(await changesFor([first, second])).toEqual([change]);
  });
});

describe("these do not", () => {
  const scaled = (factor) => total(node("Project", `[k#1, (v#2 * ${factor}) AS w#9]`, ORDERS), "sum(w#9)");
  test.each([
    ["plain scans", [ORDERS, ORDERS]],
    ["joins of other rows", [1, 2].map((day) => join(filter(`(v#2 = ${day})`, ORDERS)))],
    ["aggregations of other rows", [total(ORDERS), total(filter("(v#2 > 1)", ORDERS))]],
    ["aggregations with other functions", [total(ORDERS), total(ORDERS, "max(v#2)")]],
    ["aggregations of columns that only share a name", [scaled(2), scaled(3)]],
    ["joins before and after their input is written", [join(ORDERS), write("file:/orders"), join(ORDERS)]],
  ])("%s", async (_, plans) => {
    expect(await changesFor(plans)).toEqual([]);
  });

  test("the batches of a stream", async () => {
    expect(await changesFor([join(ORDERS), join(ORDERS)], (id) => `id = a\nrunId = b\nbatch = ${id}`)).toEqual([]);
  });
});

test("an outline has no literal and no credential", () => {
  const source = scan("s3a://user:hunter2@bucket/orders?sig=hunter2");
  const plan = node("BatchEvalPython", "[decrypt(v#2, hunter2)#4], [pythonUDF0#5]", filter("(v#2 = hunter2)", source));
  const outline = outlineOf(
    node("SortMergeJoin", "[concat(k#1, hunter2)], [k#3], Inner", plan, scan("s3a://u:hunter2@b")),
  );
  expect(outline.operations[1].operation).toMatchObject({ names: ["decrypt"], sources: ["orders"] });
  expect(JSON.stringify(outline)).not.toContain("hunter2");
});
