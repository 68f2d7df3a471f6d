import { expect, test } from "vitest";
import { clusterAfter, failureOf, mapOutputPlaces, now } from "../support/cluster.ts";

const SETUP = ["register-executor e1 e2 --memory 64m", "put-block rdd_1_0 --on e1 --size 10m"];

test("a copy of the cluster knows that a link is still taken by a transfer to a dead receiver", () => {
  const cluster = clusterAfter(
    ...SETUP,
    "set blockctl.network.bandwidth 1m",
    "get-block rdd_1_0 --on e2 --no-wait",
    "kill-executor e2",
  );
  const copy = cluster.fork();
  for (const each of [cluster, copy]) each.run("get-block rdd_1_0");
  expect(now(copy)).toBe(now(cluster));
});

test("a copy of the cluster knows that a link still lags", () => {
  const cluster = clusterAfter("register-executor e{1..4}", "lag 4m --to e2 --reply", "advance 130s", "delay 1ms");
  const copy = cluster.fork();
  for (const each of [cluster, copy]) each.script("heal\nadvance 3m");
  expect(now(copy)).toBe(now(cluster));
});

test("an expected stall does not break the history", () => {
  const cluster = clusterAfter(...SETUP, "pause driver", "! remove-rdd 1", "expect error.code == stalled", "heal");
  expect(cluster.run("undo").undone).toBe("heal");
});

test("a stalled query names the reply that it waits for", () => {
  expect(failureOf(clusterAfter(...SETUP, "pause driver"), "get-locations rdd_1_0").message).toContain(
    "the reply to GetLocations from driver",
  );
});

test("a put that evicts nothing can be expected to", () => {
  expect(clusterAfter(...SETUP).run("expect evictions.count == 0").passed).toBe(true);
});

test("diagram draws a query that has been tested, and not the change before it", () => {
  const cluster = clusterAfter(...SETUP, "get-peers e1", "expect peers == e2");
  expect(cluster.run("diagram").messages.map(({ message }) => message)).toEqual(["GetPeers", "GetPeers"]);
});

test("fallback storage is not called a shuffle service", () => {
  const cluster = clusterAfter(
    "set spark.storage.decommission.fallbackStorage.path s3a://bucket/",
    "register-executor e1",
    "put-block shuffle_0_0_0 --size 1m",
    "decommission e1",
  );
  expect(mapOutputPlaces(cluster)).toEqual(["fallback"]);
});
