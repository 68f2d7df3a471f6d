import { describe, expect, test } from "vitest";
import { clusterAfter, eventsOf, mapOutputPlaces } from "../support/cluster.ts";

const SIX_OUTPUTS = ["register-executor e{1..4}", "put-block shuffle_0_{0..5}_0 --on e1 --size 1m"];

describe("threads", () => {
  test.each([
    [1, [6]],
    [2, [3, 3]],
    [8, [2, 2, 2]],
  ])("with at most %i, three peers take shares of %j", (threads, shares) => {
    const cluster = clusterAfter(
      `set spark.storage.decommission.shuffleBlocks.maxThreads ${threads}`,
      ...SIX_OUTPUTS,
      "decommission e1 --deadline 5m --bandwidth 1m",
    );
    const places = mapOutputPlaces(cluster);
    const taken = ["e2", "e3", "e4"].map((peer) => places.filter((at) => at === peer).length);
    expect(taken.filter((share) => share > 0)).toEqual(shares);
  });

  test("a peer that does not answer holds up only the output that it was sent", () => {
    const cluster = clusterAfter(...SIX_OUTPUTS, "hold UploadBlockStream --times 1", "decommission e1 --no-wait");
    cluster.run("advance 10s");
    expect(mapOutputPlaces(cluster).filter((at) => at === "e1")).toHaveLength(1);
  });
});

describe("a peer that is itself leaving", () => {
  const PEERS = ["e2", "e3", "e4", "e5", "e6", "e7"];

  const placesWhenOnly = (staying, version) =>
    mapOutputPlaces(
      clusterAfter(
        `set blockctl.sparkVersion ${version}`,
        "register-executor e{1..7}",
        "put-block shuffle_0_0_0 --on e1 --size 1m",
        // Replicating makes e1 fetch its list of peers, which it keeps for a minute.
        "put-block rdd_1_0 --on e1 --size 1m --level MEMORY_ONLY_2",
        "remove-rdd 1",
        `decommission ${PEERS.filter((peer) => peer !== staying).join(" ")}`,
        "decommission e1",
      ),
    );

  // Peers are tried in a shuffled order. Whatever it is, three of these cases meet three or more that are leaving.
  test("costs a map output none of its three attempts", () => {
    expect(PEERS.flatMap((peer) => placesWhenOnly(peer, "4.0"))).toEqual(PEERS);
  });

  test("costs it one before Spark 4.0", () => {
    expect(PEERS.flatMap((peer) => placesWhenOnly(peer, "3.5.5")).filter((at) => at === "e1")).toHaveLength(3);
  });
});

test("an output that a decommissioning executor writes again is migrated again", () => {
  const cluster = clusterAfter(
    "register-executor e1 --cores 1",
    "create-rdd 1 --partitions 1 --size 1m --task-time 10s",
    "create-rdd 2 --shuffle 1 --size 1m",
    "run-job 2",
    "lose-map-outputs 2",
    "run-job 2 --no-wait",
    "register-executor e2",
    "decommission e1",
    "wait",
    "advance 2m",
  );
  expect(cluster.run("why e1").exitCode).toBe(0);
  expect(mapOutputPlaces(cluster)).toEqual(["e2"]);
});

test("the migration of an earlier attempt's files does not move an output that was made again elsewhere", () => {
  const cluster = clusterAfter(
    "register-executor e1 --cores 1",
    "create-rdd 1 --partitions 1 --size 1m",
    "create-rdd 2 --shuffle 1 --size 1m",
    "create-rdd 3 --partitions 1 --size 1m --task-time 1m",
    "run-job 2",
    "lose-map-outputs 2",
    "run-job 3 --no-wait",
    "register-executor e2",
    "run-job 2",
    "register-executor e3",
    "drop UploadBlockStream --to e2",
    "decommission e1 --no-wait",
    "advance 10m",
  );
  expect(eventsOf(cluster, "migrated")).toMatchObject([{ text: expect.stringContaining("to e3") }]);
  expect(mapOutputPlaces(cluster)).toEqual(["e2"]);
});
