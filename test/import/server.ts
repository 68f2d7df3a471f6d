import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { folderOf } from "./recordings.ts";
import { zipOf } from "./zip.ts";

/** A server on loopback that lasts for the test, and keeps the requests that it gets. */
export async function serve(answer, port = 0) {
  const requests = [];
  const server = createServer((request, response) => {
    requests.push(request);
    answer(request, response);
  });
  await once(server.listen(port, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}`, requests, server };
}

/** Gives a recording's REST answers. Asked for its log, a real driver sends an empty zip. */
export const driver =
  (name, onLogs = (response) => response.end(zipOf({})), edit = (text) => text) =>
  ({ url }, response) => {
    const file = join(folderOf(name), "rest", `${url}.json`);
    if (url.endsWith("/logs")) onLogs(response);
    else if (existsSync(file)) response.end(edit(readFileSync(file, "utf8")));
    else response.writeHead(404).end();
  };

/** Lists two finished applications, and has the log of the second attempt of app-1. */
export const historyServer =
  (log) =>
  ({ url }, response) => {
    const apps = ["app-1", "app-2"].map((id) => ({ id, name: id, attempts: [{ attemptId: "2", completed: true }] }));
    const answer = {
      "/api/v1/applications": JSON.stringify(apps),
      "/api/v1/applications/app-1": JSON.stringify(apps[0]),
      "/api/v1/applications/app-1/2/logs": zipOf({ "app-1_2": log }),
    }[url];
    response.writeHead(answer ? 200 : 404).end(answer);
  };
