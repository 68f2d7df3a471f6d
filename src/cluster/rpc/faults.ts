import type { Envelope } from "./envelope.ts";
import type { RpcEnv } from "./rpc-env.ts";

/** A process by name, in any application unless one is given, and optionally one of its endpoints. */
export interface NodeFilter {
  readonly node: string;
  readonly endpoint: string | null;
  readonly app: string | null;
}

export interface Fault {
  /** Later messages overtake one that is held or delayed, but queue behind one that lags. */
  readonly action: "hold" | "drop" | "delay" | "lag";
  readonly delayMs: number;
  readonly message: string | null;
  /** Matches the replies to `message` instead of the message itself. */
  readonly replies: boolean;
  readonly from: NodeFilter | null;
  readonly to: NodeFilter | null;
  /** Matching messages to let through first. */
  skip: number;
  times: number;
}

function matchesNode(filter: NodeFilter | null, env: RpcEnv, endpoint: string | null): boolean {
  if (filter === null) return true;
  const inApp = filter.app === null || env.app === null || filter.app === env.app;
  return (
    filter.node === env.node && inApp && (filter.endpoint === null || endpoint === null || filter.endpoint === endpoint)
  );
}

function matches(fault: Fault, envelope: Envelope): boolean {
  const { isAnswer, endpoint } = envelope;
  if (fault.message === null) {
    // A fault on a link leaves a process's talk with itself alone, unless it names that very link or an endpoint.
    const named = (fault.from !== null && fault.to !== null) || fault.to?.endpoint;
    if ((envelope.from === envelope.env && !named) || (fault.replies && !isAnswer)) return false;
  } else if (fault.message !== envelope.name || fault.replies !== isAnswer) return false;
  return (
    matchesNode(fault.from, envelope.from, isAnswer ? endpoint : null) &&
    matchesNode(fault.to, envelope.env, isAnswer ? "" : endpoint)
  );
}

/** The oldest lag, or the oldest other fault, that applies to a message. Every matching fault counts the message against its `skip`. */
export function strike(faults: Fault[], envelope: Envelope, lags: boolean): Fault | undefined {
  let struck: Fault | undefined;
  for (const fault of faults)
    if ((fault.action === "lag") === lags && matches(fault, envelope) && fault.skip-- <= 0) struck ??= fault;
  if (struck && --struck.times === 0) faults.splice(faults.indexOf(struck), 1);
  return struck;
}
