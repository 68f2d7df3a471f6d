// What became of a submission, and of the settings that came with it.
import type { Submitted } from "../analysis/submitted.ts";
import type { Manager } from "../cluster/launch.ts";
import type { Setting } from "../protocol/setting.ts";
import { SETTINGS } from "../protocol/settings.ts";
import { count, some } from "../support/text.ts";
import { formatDuration, formatSize } from "../support/units.ts";
import { type Output, onlyIf } from "./output.ts";
import { describeTooNew } from "./settings.ts";

/** Something in a submission that does not do what its author may think. */
export type Remark =
  | { readonly kind: "not-emulated" | "cluster-wide"; readonly keys: readonly string[] }
  | { readonly kind: "no-such-setting"; readonly key: string; readonly intended: string | undefined }
  | { readonly kind: "ignored"; readonly names: readonly string[]; readonly manager: Manager }
  | { readonly kind: "misplaced-flags"; readonly flags: readonly string[] }
  | { readonly kind: "too-new"; readonly setting: Setting<unknown>; readonly sparkVersion: string }
  | { readonly kind: "assumed-cores"; readonly cores: number }
  | { readonly kind: "no-master" | "python-not-counted" | "local-allocation" | "service-on-kubernetes" };

const MOST_KEYS = 100;

const WHERE: Record<Manager, string> = {
  YARN: "on YARN",
  Kubernetes: "on Kubernetes",
  standalone: "under a standalone master",
  local: "in local mode",
  unnamed: "without a standalone master",
  none: "without a master",
};

export function describeRemark(remark: Remark): string {
  switch (remark.kind) {
    case "not-emulated":
      return `Not emulated, so Spark's own answers may differ: ${some(remark.keys, MOST_KEYS)}.`;
    case "cluster-wide":
      return `No application can change ${some(remark.keys, MOST_KEYS)}. For the whole cluster, use set.`;
    case "no-such-setting":
      return `Spark has no setting "${remark.key}", and ignores it.${remark.intended ? ` Did you mean ${remark.intended}?` : ""}`;
    case "ignored":
      return `Spark ignores ${some(remark.names)} ${WHERE[remark.manager]}.`;
    case "misplaced-flags":
      return `After the application's file, Spark does not read ${some(remark.flags, MOST_KEYS)}: the application gets every word from there on.`;
    case "too-new":
      return describeTooNew(remark.setting, remark.sparkVersion);
    case "assumed-cores":
      return `local[*] is taken to find ${count(remark.cores, "core")}. For your own machine, set ${SETTINGS.machineCores.key}.`;
    case "no-master":
      return "No master is named, so it runs in local mode. If your spark-defaults.conf names one, add --properties-file or --master.";
    case "python-not-counted":
      return `The container leaves out ${SETTINGS.pysparkMemory.key}. Spark adds it only for a .py file, on YARN or in cluster mode on Kubernetes.`;
    case "local-allocation":
      return "Spark ignores dynamic allocation in local mode.";
    case "service-on-kubernetes":
      return "Kubernetes has no shuffle service unless your cluster runs one. This assumes that it does.";
  }
}

export function showSubmitted(submitted: Submitted, startupMs: number): Output[] {
  const { app, manager, heap, maxMemory, cores } = submitted;
  const sizes = `${formatSize(maxMemory)} of unified memory, from a heap of ${formatSize(heap)}`;
  if (manager === "standalone") return [describeUnderMaster(submitted, sizes)];
  const each = `${count(cores ?? 1, "core")} and ${sizes}`;
  if (manager === "local") return [`${app} runs its tasks in the driver, with ${each}.`];
  return showInContainers(submitted, each, startupMs);
}

function describeUnderMaster({ app, executors, targetExecutors }: Submitted, sizes: string): string {
  if (executors.length > 0) return `${app} has ${count(executors.length, "executor")}, each with ${sizes}.`;
  if (targetExecutors === 0) return `${app} has asked for no executor yet. Each will have ${sizes}.`;
  return `${app} has no executor yet. See: why ${app}`;
}

function showInContainers(submitted: Submitted, each: string, startupMs: number): Output[] {
  const { app, manager, executors, containerMemory, driverContainerMemory } = submitted;
  const target = submitted.targetExecutors ?? 0;
  const whom = manager === "unnamed" ? "its cluster manager" : manager;
  const driver = driverContainerMemory === null ? "" : `, and the driver's takes ${formatSize(driverContainerMemory)}`;
  const wait = formatDuration(startupMs);
  return [
    target === 0
      ? `${app} has asked ${whom} for no executor yet. Each will have ${each}.`
      : `${app} has asked ${whom} for ${count(target, "executor")}, each with ${each}.`,
    `An executor's container takes ${formatSize(containerMemory ?? 0)}${driver}.`,
    ...onlyIf(executors.length < target, { hint: `Executors take ${wait} to start: advance ${wait}` }),
  ];
}
