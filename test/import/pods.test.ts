import { expect, test } from "vitest";
import { lines, workspace } from "../support/cli.ts";
import { load } from "./recordings.ts";
import { tinyLog } from "./tiny-log.ts";

const [ONE, TWO] = ["10.0.0.1", "10.0.0.2"];

const wide = (...pods) =>
  lines(
    "NAME   READY   STATUS   RESTARTS   AGE   IP   NODE   NOMINATED NODE   READINESS GATES",
    ...pods.map(([name, ip, node, status = "Running"]) =>
      [name, "1/1", status, "1 (5m ago)", "5m", ip, node, "<none>", "<none>"].join("   "),
    ),
  );
const own = [
  ["mine-exec-1", ONE, "a"],
  ["mine-exec-2", TWO, "b"],
];

async function hostsFrom(listing) {
  const space = workspace({ log: tinyLog({ hosts: [ONE, TWO] }), listing });
  const { result } = await load(space.path("log"), `--nodes '${space.path("listing")}'`);
  return Object.fromEntries(result.executors.map(({ executor, host }) => [executor, host]));
}

test.each([
  ["another application's executor with the same id", wide(own[0], ["other-exec-2", "10.0.9.9", "z"]), ["a", TWO]],
  ["only another application's executors", wide(["other-exec-1", "10.0.9.9", "z"]), [ONE, TWO]],
  ["an ended pod that had the address, listed later", wide(...own, ["cron", TWO, "z", "Completed"]), ["a", "b"]],
  ["an ended pod that had the address, and no other", wide(own[0], ["cron", TWO, "z", "Completed"]), ["a", TWO]],
  [
    "an earlier run's pod with the same id and address",
    wide(["old-exec-1", ONE, "z", "Completed"], own[0]),
    ["a", TWO],
  ],
  ["another executor that has the address now", wide(own[0], ["other-exec-7", TWO, "z"]), ["a", TWO]],
  ["an ended pod of its own", wide(own[0], ["mine-exec-2", "<none>", "b", "OOMKilled"], ["web", TWO, "z"]), ["a", "b"]],
  ["a pending pod", wide(own[0], ["mine-exec-2", "<none>", "<none>", "Pending"]), ["a", TWO]],
  ["names alone, of which one is the application's", lines("etl-9f-exec-1 z", "tiny-0a1b-exec-1 a"), ["a", TWO]],
  ["names alone, which leave it open", lines("x-exec-1 y", "z-exec-1 z"), [ONE, TWO]],
  ["the command above its output", `me@box:~$ kubectl get pods -o wide\n${wide(...own)}`, ["a", "b"]],
  ["colours", wide(["mine-exec-1", ONE, "\x1b[32ma\x1b[0m"]), ["a", TWO]],
  ["tabs for spaces", wide(...own).replaceAll("   ", "\t"), ["a", "b"]],
  ["a spreadsheet with an empty cell", lines("pod,note,node", `${ONE},,a`, `${TWO},a note,b`), ["a", "b"]],
  [
    "a namespace that is named like an id",
    lines("NAMESPACE  NAME  NODE", "2  web  z", "x  mine-exec-1  a"),
    ["a", TWO],
  ],
])("a listing with %s", async (_, listing, [first, second]) =>
  expect(await hostsFrom(listing)).toMatchObject({ 1: first, 2: second }),
);

test("the driver's pod is found from the name of its service", async () =>
  expect(await hostsFrom(wide(["tiny-0a1b-driver", "10.0.0.9", "d", "Completed"]))).toMatchObject({ driver: "d" }));
