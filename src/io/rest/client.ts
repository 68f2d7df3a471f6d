import { createWriteStream } from "node:fs";
import { pipeline } from "node:stream/promises";
import type { Dispatcher } from "undici";
import { BlockctlError, fileError } from "../../support/errors.ts";
import type { Progress } from "../../support/progress.ts";
import { formatDuration } from "../../support/units.ts";
import { label } from "../fields.ts";
import { type Route, routeTo } from "./route.ts";

const MAX_JSON_BYTES = 256 * 1024 * 1024;
const MAX_REDIRECTS = 5;
const LOG_IN = 'Pass credentials with --header "Authorization: Bearer …" or --header "Cookie: …".';
const WHICH_ADDRESS = "Give the address of a driver's web UI (port 4040) or of a History Server (port 18080).";
const UI_ENDS =
  "A driver's web UI ends with its application. For one that has ended, import its event log or use the History Server.";
const TRUST = "To trust a company's own authority, set NODE_EXTRA_CA_CERTS to the file of its certificate.";

/** Something answered, but not as Spark's API does. */
export class WrongAnswer extends BlockctlError {
  constructor(message: string, ...details: string[]) {
    super("file", message, { details });
  }
}

export class HttpStatus extends WrongAnswer {
  constructor(
    url: URL,
    readonly status: number,
  ) {
    const denied = status === 401 || status === 403;
    super(
      `${url.href} answered ${status}${denied ? ": it wants credentials, or refuses these" : ""}.`,
      denied ? LOG_IN : WHICH_ADDRESS,
    );
  }
}

export function orNotFound(error: unknown): undefined {
  if (error instanceof HttpStatus && error.status === 404) return undefined;
  throw error;
}

export interface Access {
  readonly headers: readonly (readonly [string, string])[];
  readonly timeoutMs: number;
}

/** Spark's REST API under one address. The headers go to that origin and nowhere else. */
export class SparkApi {
  private readonly root: URL;

  constructor(
    pages: URL,
    private readonly access: Access,
  ) {
    this.root = new URL("api/v1/", pages);
  }

  async json(path: string): Promise<unknown> {
    const chunks: Uint8Array[] = [];
    let size = 0;
    for await (const chunk of this.body(path)) {
      if ((size += chunk.length) > MAX_JSON_BYTES)
        throw fileError(`The answer from ${this.root.href}${path} is larger than the limit of 256 MiB.`);
      chunks.push(chunk);
    }
    const text = new TextDecoder().decode(Buffer.concat(chunks));
    try {
      return JSON.parse(text);
    } catch {
      throw text.trimStart().startsWith("<")
        ? new WrongAnswer(
            `${this.root.href}${path} answered with a web page, probably a login page, and not with Spark's JSON.`,
            LOG_IN,
            WHICH_ADDRESS,
          )
        : new WrongAnswer(`The answer from ${this.root.href}${path} is not JSON.`);
    }
  }

  async download(path: string, to: string, progress: Progress | undefined): Promise<void> {
    await pipeline(this.body(path, progress), createWriteStream(to));
  }

  /** The timeout is for silence, so a long download that keeps coming is fine. */
  private async *body(path: string, progress?: Progress): AsyncGenerator<Uint8Array> {
    const url = new URL(path, this.root);
    const { timeoutMs } = this.access;
    const route = await routeTo(url, timeoutMs);
    let timedOut = false;
    const timer = setTimeout(() => {
      timedOut = true;
      void route.dispatcher.destroy();
    }, timeoutMs);
    try {
      const { statusCode, headers, body } = await this.follow(url, route.dispatcher);
      if (statusCode >= 300) throw new HttpStatus(url, statusCode);
      let done = 0;
      for await (const chunk of body as AsyncIterable<Uint8Array>) {
        timer.refresh();
        done += chunk.length;
        progress?.update(done, Number(headers["content-length"]) || done);
        yield chunk;
      }
    } catch (error) {
      const failure = timedOut ? silence(url, timeoutMs) : failureOf(url, error);
      failure.details.push(...proxyAdvice(route));
      throw failure;
    } finally {
      clearTimeout(timer);
      await route.dispatcher.destroy();
    }
  }

  private async follow(first: URL, dispatcher: Dispatcher): Promise<Dispatcher.ResponseData> {
    const { Headers, request } = await import("undici");
    // Headers copied from a browser would ask for a compressed answer.
    const headers = {
      accept: "*/*",
      "user-agent": "blockctl",
      ...Object.fromEntries(new Headers(this.access.headers as [string, string][])),
      "accept-encoding": "identity",
    };
    for (let url = first, hops = 0; ; hops++) {
      // The library's own limits would end any longer --timeout at 300 s.
      const response = await request(url, { dispatcher, headers, headersTimeout: 0, bodyTimeout: 0 });
      // A body that is never read still reports the closing of its connection.
      response.body.on("error", () => {});
      const { location } = response.headers;
      if (response.statusCode < 300 || response.statusCode >= 400 || typeof location !== "string") return response;
      url = new URL(location, url);
      if (url.origin !== first.origin || hops === MAX_REDIRECTS) {
        throw new WrongAnswer(
          `${first.href} redirects to ${url.origin}${url.pathname}, which was not followed.`,
          `If that is a login page: ${LOG_IN}`,
          "If it is a proxy for the application, import that address.",
        );
      }
    }
  }
}

const silence = (url: URL, timeoutMs: number): BlockctlError =>
  fileError(
    `${url.href} timed out: nothing came for ${formatDuration(timeoutMs)}.`,
    "Check that it can be reached from here, or allow longer with --timeout.",
  );

function failureOf(url: URL, error: unknown): BlockctlError {
  if (error instanceof BlockctlError) return error;
  const { code = "", message } = error as NodeJS.ErrnoException;
  // The system's codes are well known, and the library's are not.
  const why = code === "" || code.startsWith("UND_") ? label(message) : code;
  return fileError(`Cannot reach ${url.origin}: ${why}.`, /CERT|SIGNATURE/.test(code) ? TRUST : UI_ENDS);
}

const proxyAdvice = ({ proxy }: Route): string[] =>
  proxy === undefined
    ? []
    : [`The request went through the proxy at ${proxy}. To go direct, list the host in NO_PROXY.`];
