// Talks to a server that a test has started.
import { once } from "node:events";
import { connect } from "node:net";
import { createInterface } from "node:readline";
import { createCluster } from "blockctl";
import { expect, onTestFinished } from "vitest";

export async function getJson(url) {
  const response = await fetch(url);
  const text = await response.text();
  expect(response.status, text).toBe(200);
  return JSON.parse(text);
}

/** The library's server, on a cluster that has run the script. */
export async function served(script = "") {
  const cluster = createCluster();
  cluster.script(script);
  const server = await cluster.serve();
  onTestFinished(() => server.close());
  return { cluster, url: server.url };
}

/** `blockctl serve` in a workspace, once it listens. */
export async function serveIn(space, flags = "") {
  const started = space.start(`serve --port 0 --json ${flags}`);
  const [line] = await once(createInterface(started.child.stdout), "line");
  return { ...started, url: JSON.parse(line).url };
}

export const socketTo = (url) => connect(Number(new URL(url).port), "127.0.0.1").on("error", () => {});

/** Sends text as it is, which fetch would not, and gives the status. It is NaN if the server only hangs up. */
export async function statusOfRaw(url, text) {
  const socket = socketTo(url).end(text);
  let received = "";
  socket.on("data", (data) => (received += data));
  await new Promise((resolve) => socket.on("close", resolve));
  return Number(received.split(" ")[1]);
}

export const rawRequest = (target, method = "GET", host = "localhost") =>
  `${method} ${target} HTTP/1.1\r\nHost: ${host}\r\nConnection: close\r\n\r\n`;
