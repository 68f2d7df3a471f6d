import { existsSync, statSync } from "node:fs";
import { join } from "node:path";
import { inferImage } from "../analysis/inference/infer.ts";
import type { Moment } from "../analysis/inference/moment.ts";
import type { ClusterImage } from "../cluster/cluster-image.ts";
import type { ImportCaveat } from "../cluster/provenance.ts";
import { USER } from "../protocol/listener.ts";
import { BlockctlError, fileError } from "../support/errors.ts";
import { headway, type Progress } from "../support/progress.ts";
import { findLogFiles } from "./event-log/find.ts";
import { readLog } from "./event-log/read.ts";
import { Malformed } from "./fields.ts";
import { HeapGuard } from "./heap.ts";
import { locate } from "./rest/applications.ts";
import { HttpStatus } from "./rest/client.ts";
import { readDriver } from "./rest/resources.ts";
import { Scratch } from "./scratch.ts";

export { buildCluster } from "../cluster/image.ts";
export { logsIn } from "./event-log/listing.ts";
export { nodesOf, parsePods } from "./pod-nodes.ts";

export interface Request {
  readonly source: string;
  readonly app: string | undefined;
  readonly moment: Moment;
  readonly headers: readonly (readonly [string, string])[];
  readonly timeoutMs: number;
  readonly progress: Progress | undefined;
}

/** A driver has no log to hand out. It answers with an empty zip, and a proxy before it may refuse instead. */
const NO_LOG_HERE = [400, 404, 500, 503];
const EMPTY_ZIP_BYTES = 22;

export async function loadImage({ source, app, moment, headers, timeoutMs, progress }: Request): Promise<ClusterImage> {
  const scratch = new Scratch();
  const heap = new HeapGuard();
  const imageOfLog = async (path: string, name: string, known: readonly ImportCaveat[] = []): Promise<ClusterImage> => {
    const files = await findLogFiles(path, name, app, scratch.folder);
    const { status, caveats } = await readLog(files, (bytes) => heap.check("reading", bytes), progress);
    const infer = (): ClusterImage => {
      headway("Inferring", 0, 0);
      return inferImage(status, moment, [...known, ...caveats], (bytes) => heap.check("inferring", bytes));
    };
    return progress ? progress.during(infer) : infer();
  };
  try {
    if (!/^https?:\/\//i.test(source)) {
      if (/^[\w.-]+:\d+(\/|$)/.test(source) && !existsSync(source))
        throw fileError(`There is no file ${source}. For a driver or a History Server, write http://${source}`);
      const image = await imageOfLog(source, source);
      if (app !== undefined && image.provenance.run.app !== app)
        throw new BlockctlError("not-found", `${source} is the log of ${image.provenance.run.app}, not of ${app}.`);
      return image;
    }
    const { api, listed } = await locate(source, app, { headers, timeoutMs });
    // A History Server's own storage pages are empty unless block updates were logged, so its log comes first.
    const zip = join(scratch.folder(), "download");
    // Like a driver, `serve` has no log, and it also lists applications that have ended.
    const mayBeDriver = listed.attempt.completed !== true || listed.attempt.sparkUser === USER;
    const refusal = await api.download(`${listed.path}/logs`, zip, progress).catch((error: unknown) => {
      if (mayBeDriver && error instanceof HttpStatus && NO_LOG_HERE.includes(error.status)) return error;
      throw error;
    });
    if (!refusal && (!mayBeDriver || statSync(zip).size > EMPTY_ZIP_BYTES))
      return await imageOfLog(zip, `the log of ${listed.id}`, listed.caveats);
    if (moment.kind !== "end")
      throw new BlockctlError("usage", "A driver's REST API shows only the present. For --at, import the event log.");
    const image = await readDriver(api, listed);
    // This may be a History Server in trouble, whose empty storage page would pass for an empty cache.
    if (refusal && refusal.status >= 500 && image.rdds.length === 0) throw refusal;
    return image;
  } catch (error) {
    throw error instanceof Malformed
      ? fileError(`${source} did not answer as Spark's REST API does: ${error.message}.`)
      : error;
  } finally {
    heap.end();
    await scratch.remove();
  }
}
