// The HTTP side of `serve`: listening, refusing what is not for us, and surviving whatever an answer does.
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { type AddressInfo, isIPv6 } from "node:net";
import type { Cluster } from "../../cluster/cluster.ts";
import { BlockctlError, usageError } from "../../support/errors.ts";
import { quoted } from "../../support/text.ts";
import { parseInteger } from "../../support/units.ts";
import { type Answer, answerPage } from "./pages.ts";
import type { ServeOptions, Server } from "./serving.ts";

const ALLOWED = "GET, HEAD, OPTIONS";
const LOOPBACK = /^(?:localhost\.?|(?:::ffff:)?127(?:\.\d{1,3}){3}|::1|\[::1\])$/;

const WHY_NOT_LISTENING: Readonly<Record<string, string>> = {
  EADDRINUSE: "the port is in use. Choose another, or port 0 for any that is free",
  EACCES: "this user may not use that port. Choose one above 1023",
  EADDRNOTAVAIL: "that is not an address of this machine",
  ENOTFOUND: "there is no such host",
};

/** `current` is asked at each request. `onFailure` hears what it or an answer throws, as the client does. */
export async function startServer(
  current: () => Cluster,
  { port = 0, host = "127.0.0.1" }: ServeOptions,
  onFailure?: (error: unknown) => void,
): Promise<Server> {
  // Node would take no host for every address, and a port that is no number for the path of a socket.
  if (!host) throw usageError("The host is empty. Give an address, such as 127.0.0.1.");
  const server = createServer().listen(parseInteger(String(port), 0, 65_535), host);
  try {
    await once(server, "listening");
  } catch (error) {
    const { code = "", message } = error as NodeJS.ErrnoException;
    const why = WHY_NOT_LISTENING[code] ?? message;
    throw new BlockctlError(code === "EADDRINUSE" ? "conflict" : "failed", `Cannot listen on ${host}:${port}: ${why}.`);
  }
  const bound = server.address() as AddressInfo;
  const isLoopback = LOOPBACK.test(bound.address);
  server.on("error", (error) => onFailure?.(error));
  server.on("request", (request, response) => {
    try {
      send(response, (isLoopback ? refuseForeign(request, host) : undefined) ?? answer(request, current));
    } catch (error) {
      send(response, failure(error));
      onFailure?.(error);
    }
  });
  const closed = new Promise<void>((resolve) => server.once("close", resolve));
  return {
    url: `http://${isIPv6(bound.address) ? `[${bound.address}]` : bound.address}:${bound.port}`,
    isLoopback,
    close() {
      server.close().closeAllConnections();
      return closed;
    },
  };
}

/** A web page can point a name of its own at 127.0.0.1, and so read from it. Any port passes, for the sake of tunnels. */
function refuseForeign({ headers: { host } }: IncomingMessage, ownName: string): Answer | undefined {
  if (host === undefined) return undefined;
  const name = host.toLowerCase().replace(/:\d*$/, "");
  if (LOOPBACK.test(name) || name === ownName.toLowerCase()) return undefined;
  return { status: 403, text: `This server answers only to localhost, and was asked for ${quoted(host)}.\n` };
}

function answer({ method, url = "/" }: IncomingMessage, current: () => Cluster): Answer {
  if (method === "OPTIONS") return { status: 200, text: "" };
  if (method !== "GET" && method !== "HEAD") return { status: 405, text: "This server is read-only.\n" };
  const target = parseTarget(url);
  if (target === undefined) return { status: 400, text: "The address is malformed.\n" };
  return answerPage(current(), target.path, target.query);
}

function parseTarget(target: string): { path: string[]; query: URLSearchParams } | undefined {
  try {
    // Joined and not resolved, since a path that starts with two slashes would be taken for a host.
    const { pathname, searchParams } = new URL(target.startsWith("/") ? `http://localhost${target}` : target);
    return { path: pathname.split("/").filter(Boolean).map(decodeURIComponent), query: searchParams };
  } catch {
    return undefined;
  }
}

/** A state file that cannot be read now may be whole again at the next request. */
const failure = (error: unknown): Answer =>
  error instanceof BlockctlError
    ? { status: 503, text: `${error.message}\n` }
    : { status: 500, text: `This is a bug in blockctl: ${String(error)}\n` };

function send(response: ServerResponse, answer: Answer): void {
  const [body, type] =
    "json" in answer
      ? [`${JSON.stringify(answer.json, null, 2)}\n`, answer.type ?? "application/json"]
      : [answer.text, "text/plain;charset=utf-8"];
  response.writeHead(answer.status, {
    "Content-Type": type,
    "Content-Length": Buffer.byteLength(body),
    "Cache-Control": "no-cache, no-store, must-revalidate",
    "X-Content-Type-Options": "nosniff",
    Allow: ALLOWED,
  });
  response.end(body);
}
