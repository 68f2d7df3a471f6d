import { asLog } from "./recordings.ts";

/** The lines of a log with no jobs. Its executors are numbered from 1, and have these hosts. */
export function tinyLines({ app = "app-1", attempt = "", name = "tiny", hosts = ["h1", "h2"] } = {}) {
  const Timestamp = 1_700_000_000_000;
  const manager = (id, Host) => ({
    Event: "SparkListenerBlockManagerAdded",
    "Block Manager ID": { "Executor ID": id, Host, Port: 7000 },
    "Maximum Memory": 2 ** 30,
    Timestamp,
  });
  const events = [
    { Event: "SparkListenerLogStart", "Spark Version": "3.5.1" },
    manager("driver", `${name}-0a1b-driver-svc.default.svc`),
    {
      Event: "SparkListenerApplicationStart",
      "App Name": name,
      "App ID": app,
      "App Attempt ID": attempt || undefined,
      Timestamp,
    },
    ...hosts.map((host, index) => manager(String(index + 1), host)),
    { Event: "SparkListenerApplicationEnd", Timestamp: Timestamp + 1000 },
  ];
  return events.map((event) => asLog([event]));
}

export const tinyLog = (options = {}) => tinyLines(options).join("");
