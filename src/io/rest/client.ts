import { createWriteStream } from "node:fs";
import { pipeline } from "node:stream/promises";
import { BlockctlError, fileError } from "../../support/errors.ts";
import type { Progress } from "../../support/progress.ts";
import { formatDuration } from "../../support/units.ts";
import { label } from "../fields.ts";

const MAX_JSON_BYTES = 256 * 1024 * 1024;
const MAX_REDIRECTS = 5;
const LOG_IN = 'Pass credentials with --header "Authorization: Bearer …" or --header "Cookie: …".';

export class HttpStatus extends BlockctlError {
  constructor(
    url: URL,
    readonly status: number,
  ) {
    const denied = status === 401 || status === 403;
    super("file", `${url.href} answered ${status}${denied ? ": it wants credentials, or refuses these" : ""}.`, {
      details: [
        denied ? LOG_IN : "Give the address of a driver's web UI (port 4040) or of a History Server (port 18080).",
      ],
    });
  }
}

/** Spark's REST API under one address. The headers go to that origin and nowhere else. */
export class SparkApi {
  private readonly root: URL;

  constructor(
    address: string,
    private readonly headers: readonly (readonly [string, string])[],
    private readonly timeoutMs: number,
  ) {
    this.root = new URL(address);
    // People paste the page they are looking at. A proxy's prefix stays.
    this.root.pathname = `${this.root.pathname.replace(/\/(api\/v1|history|jobs|stages|storage|executors|environment|SQL)(\/.*)?$|\/+$/, "")}/api/v1/`;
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
        ? fileError(
            `${this.root.href}${path} answered with a web page, probably a login page, and not with Spark's JSON.`,
            LOG_IN,
          )
        : fileError(`The answer from ${this.root.href}${path} is not JSON.`);
    }
  }

  async download(path: string, to: string, progress: Progress | undefined): Promise<void> {
    await pipeline(this.body(path, progress), createWriteStream(to));
  }

  /** The timeout is for silence, so a long download that keeps coming is fine. */
  private async *body(path: string, progress?: Progress): AsyncGenerator<Uint8Array> {
    const url = new URL(path, this.root);
    const abort = new AbortController();
    const timer = setTimeout(() => abort.abort(), this.timeoutMs);
    try {
      const response = await this.follow(url, abort.signal);
      if (!response.ok) throw new HttpStatus(url, response.status);
      let done = 0;
      for await (const chunk of response.body ?? []) {
        timer.refresh();
        progress?.update(
          (done += (chunk as Uint8Array).length),
          Number(response.headers.get("content-length")) || done,
        );
        yield chunk as Uint8Array;
      }
    } catch (error) {
      if (error instanceof BlockctlError) throw error;
      if (abort.signal.aborted)
        throw fileError(
          `${url.href} timed out: nothing came for ${formatDuration(this.timeoutMs)}.`,
          "Check that it can be reached from here, or allow longer with --timeout.",
        );
      const { code, message } = ((error as Error).cause ?? {}) as NodeJS.ErrnoException;
      throw fileError(
        `Cannot reach ${url.origin}: ${code ?? label(message)}.`,
        "A driver's web UI ends with its application. For one that has ended, import its event log or use the History Server.",
      );
    } finally {
      clearTimeout(timer);
      abort.abort();
    }
  }

  private async follow(first: URL, signal: AbortSignal): Promise<Response> {
    for (let url = first, hops = 0; ; hops++) {
      const response = await fetch(url, { headers: this.headers as [string, string][], redirect: "manual", signal });
      const location = response.status >= 300 && response.status < 400 ? response.headers.get("location") : null;
      if (location === null) return response;
      url = new URL(location, url);
      if (url.origin !== first.origin || hops === MAX_REDIRECTS) {
        throw fileError(
          `${first.href} redirects to ${url.origin}${url.pathname}, which was not followed.`,
          `If that is a login page: ${LOG_IN}`,
          "If it is a proxy for the application, import that address.",
        );
      }
    }
  }
}
