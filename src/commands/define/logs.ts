// Reading real applications, for the commands that take a log.

import type { Cluster } from "../../cluster/cluster.ts";
import { fileFailure } from "../../io/files.ts";
import type { Request } from "../../io/load.ts";
import { readText } from "../../io/read-text.ts";
import { BlockctlError } from "../../support/errors.ts";
import type { Progress } from "../../support/progress.ts";
import { anyNumber, defaulted, type Values } from "./command.ts";
import * as kind from "./kinds.ts";
import { header, refuseRemoteStore } from "./sources.ts";

export const SERVER_FLAGS = {
  header: anyNumber(header, "An HTTP header, such as credentials; it is never saved"),
  timeout: defaulted(kind.duration, "30s", "How long a server may be silent"),
};

export interface Reading extends Values<typeof SERVER_FLAGS> {
  readonly app: string | undefined;
  readonly progress: Progress | undefined;
  readonly at?: Request["moment"];
  /** The file that gives each pod's node. */
  readonly nodes?: string;
}

async function reading<T>(source: string, read: (io: typeof import("../../io/load.ts")) => Promise<T> | T): Promise<T> {
  refuseRemoteStore(source);
  try {
    return await read(await import("../../io/load.ts"));
  } catch (error) {
    throw error instanceof BlockctlError ? error : fileFailure("read", source, error);
  }
}

/** Each call of what it gives builds a cluster of its own. */
export function readApplication(source: string, how: Reading): Promise<() => Cluster> {
  const { app, progress, at: moment = { kind: "end" }, nodes, header: headers = [], timeout } = how;
  return reading(source, async ({ buildCluster, loadImage, nodesOf, parsePods }) => {
    const pods = nodes === undefined ? undefined : parsePods(readText(nodes), nodes);
    const image = await loadImage({ source, app, moment, headers, timeoutMs: Math.min(timeout, 2 ** 30), progress });
    return () => buildCluster(image, pods && nodesOf(pods, image));
  });
}

/** The names in a folder that holds several logs. Undefined for any other source. */
export const logsIn = (source: string): Promise<string[] | undefined> => reading(source, (io) => io.logsIn(source));
