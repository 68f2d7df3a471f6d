// The server as its callers see it. The package exports these types, so they name none of Node's.

export interface ServeOptions {
  /** By default 0, which picks a free one. */
  readonly port?: number;
  /** By default 127.0.0.1. */
  readonly host?: string;
}

export interface Server {
  /** Such as http://127.0.0.1:4040, with no slash at its end. */
  readonly url: string;
  /** Whether only this machine can reach it. */
  readonly isLoopback: boolean;
  /** Frees the port, and ends any connection that is open. */
  readonly close: () => Promise<void>;
}
