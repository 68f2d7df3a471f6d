// The memory that Spark asks of YARN or Kubernetes for one process.
import { MiB } from "../support/units.ts";
import type { Conf } from "./settings.ts";
import { isBefore } from "./versions.ts";

const JVM_FACTOR = 0.1;
const NON_JVM_FACTOR = 0.4;

/** ResourceProfile.getResourcesForClusterManager. `offHeap` is what the switch has enabled. */
export function executorContainer(conf: Conf, heap: number, offHeap: number): number {
  const overhead = conf.executorOverhead ?? shareOf(conf, heap, conf.executorOverheadFactor, conf.executorMinOverhead);
  const python = isPython(conf) ? (conf.pysparkMemory ?? 0) : 0;
  return heap + overhead + python + (countsOffHeap(conf) ? Math.floor(offHeap / MiB) * MiB : 0);
}

export function driverContainer(conf: Conf): number {
  const heap = conf.driverMemory;
  return heap + (conf.driverOverhead ?? shareOf(conf, heap, conf.driverOverheadFactor, conf.driverMinOverhead));
}

export const isPython = ({ isPythonOnYarn, podLanguage }: Conf): boolean => isPythonOnYarn || podLanguage === "python";

/** In older Spark it has to be counted into the overhead by hand. */
const countsOffHeap = ({ master, sparkVersion }: Conf): boolean =>
  !isBefore(sparkVersion, master?.manager === "Kubernetes" ? "3.1" : "3.0");

const shareOf = (conf: Conf, heap: number, factor: number | undefined, least: number): number =>
  Math.max(Math.floor((factor ?? managersFactor(conf)) * (heap / MiB)) * MiB, least);

function managersFactor({ master, podOverheadFactor, podLanguage }: Conf): number {
  if (master?.manager !== "Kubernetes") return JVM_FACTOR;
  return podOverheadFactor ?? (podLanguage === "java" ? JVM_FACTOR : NON_JVM_FACTOR);
}
