import type { Dispatcher } from "undici";
import { fileError } from "../../support/errors.ts";

export interface Route {
  readonly dispatcher: Dispatcher;
  /** The proxy's host and port, without its credentials. */
  readonly proxy: string | undefined;
}

/** The way to a server: direct, or through the proxy that the environment names for it. */
export async function routeTo(url: URL, timeoutMs: number): Promise<Route> {
  const { Agent, ProxyAgent } = await import("undici");
  const uri = (await import("proxy-from-env")).getProxyForUrl(url.href);
  const connect = { timeout: timeoutMs };
  if (uri === "") return { dispatcher: new Agent({ connect }), proxy: undefined };
  try {
    // Most proxies tunnel only to port 443, so plain HTTP is forwarded.
    const dispatcher = new ProxyAgent({ uri, proxyTunnel: false, proxyTls: connect, requestTls: connect });
    return { dispatcher, proxy: new URL(uri).host };
  } catch {
    // The library's error can quote the password.
    throw fileError(
      `The proxy that the environment names for ${url.origin} is not an address like http://proxy:3128.`,
      "Correct HTTP_PROXY, HTTPS_PROXY or ALL_PROXY, or list the host in NO_PROXY.",
    );
  }
}
