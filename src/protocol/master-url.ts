// The value of spark.master. Only its form matters: no address is ever contacted.
import { usageError } from "../support/errors.ts";
import { didYouMean, quoted } from "../support/text.ts";
import { parseInteger } from "../support/units.ts";

export type MasterUrl =
  | { readonly manager: "standalone" | "Kubernetes" }
  /** `deployMode` is that of yarn-client or yarn-cluster. */
  | { readonly manager: "YARN"; readonly deployMode?: "client" | "cluster" }
  /** `threads` is null for all of the machine's cores. */
  | { readonly manager: "local"; readonly threads: number | null; readonly maxFailures: number };

const LOCAL = /^local(?:\[(\d+|\*)(?:\s*,\s*(\d+))?\])?$/;
const MOST_THREADS = 10_000;

export function parseMasterUrl(text: string): MasterUrl {
  if (text === "yarn") return { manager: "YARN" };
  if (text === "yarn-client") return { manager: "YARN", deployMode: "client" };
  if (text === "yarn-cluster") return { manager: "YARN", deployMode: "cluster" };
  if (/^k8s:\/\/./.test(text)) return { manager: "Kubernetes" };
  if (/^spark:\/\/./.test(text)) return { manager: "standalone" };
  const [local, threads = "1", maxFailures = "1"] = LOCAL.exec(text) ?? [];
  if (local === undefined)
    throw usageError(
      `${quoted(text)} is not a master that blockctl emulates.${didYouMean(text, ["yarn", "local"])} Write yarn, k8s://HOST, spark://HOST:PORT or local[N].`,
      text,
    );
  return {
    manager: "local",
    threads: threads === "*" ? null : parseInteger(threads, 1, MOST_THREADS),
    maxFailures: Math.max(1, parseInteger(maxFailures)),
  };
}
