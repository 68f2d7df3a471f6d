// Tells which node each executor's pod is on. A listing also has other applications' pods, and addresses get reused.
import { isIPv4 } from "node:net";
import { stripVTControlCharacters } from "node:util";
import type { ClusterImage, NodeOf } from "../cluster/cluster-image.ts";
import { DRIVER } from "../protocol/block-manager-id.ts";
import { fileError } from "../support/errors.ts";
import { groupBy } from "../support/maps.ts";
import { name } from "./fields.ts";

export interface Pod {
  /** Whichever the listing gives of its name, its address and its executor's id. */
  readonly names: readonly string[];
  readonly node: string;
  readonly ended: boolean;
  /** Spark names an executor's pod PREFIX-exec-ID, with one prefix for an application. */
  readonly prefix: string | undefined;
  readonly executorId: string | undefined;
}

const POD_COLUMN = /^(NAME(?!SPACE)|IP|POD|HOST|EXECUTOR)/;
const ENDED = /^(Completed|Succeeded|Failed|Error|Evicted|OOMKilled|ContainerStatusUnknown)$/;

/** Reads lines of POD NODE, or the table of `kubectl get pods -o wide`. */
export function parsePods(text: string, path: string): Pod[] {
  const lines = stripVTControlCharacters(text)
    .split(/\r\n?|\n/)
    .map((line, index) => ({ line, number: index + 1 }))
    .filter(({ line }) => /\w/.test(line) && !/^\s*[#$]/.test(line));
  const start = lines.findIndex(({ line }) => /(^|[\s,;="])NODE($|[\s,;="])/i.test(line));
  const headerLine = lines[start]?.line ?? "";
  const separator = separatorOf(headerLine);
  const cells = (line: string): string[] => line.split(separator).map((cell) => cell.trim().replace(/^"|"$/g, ""));
  const rowOf = (line: string): string[] => (start < 0 ? cells(line).filter(Boolean) : cells(line));
  const header = start < 0 ? ["POD", "NODE"] : cells(headerLine.trim().toUpperCase());
  return lines.slice(start + 1).flatMap(({ line, number }) => {
    const row = rowOf(separator === "\t" ? line : line.trim());
    const node = row[header.indexOf("NODE")];
    if (node === undefined || (start < 0 && row.length > 2))
      throw fileError(
        `${path}, line ${number}: write a pod's address or name, then its node.`,
        "The output of `kubectl get pods -o wide` works too, with its header.",
      );
    if (node === "<none>" || node === "") return [];
    const names = row.filter((_, column) => POD_COLUMN.test(header[column] ?? "")).map(podName);
    const [, prefix, executorId] = names.map((pod) => /^(.*)-exec-(\d+)$/.exec(pod)).find(Boolean) ?? [];
    return [{ names, node: name(node, "node"), ended: row.some((cell) => ENDED.test(cell)), prefix, executorId }];
  });
}

const podName = (cell: string): string => name(cell.replace(/^pod\//, ""), "pod");

/** kubectl puts spaces inside a cell, as in "1 (5m ago)", but at least two between cells. */
function separatorOf(header: string): RegExp | string {
  const delimiter = /[\t,;]/.exec(header)?.[0];
  if (delimiter !== undefined) return delimiter;
  return /\bNAME\b.*\bNODE\b/.test(header) && / {2}/.test(header.trim()) ? / {2,}/ : /[\s,;=]+/;
}

export function nodesOf(pods: readonly Pod[], image: ClusterImage): NodeOf {
  const own = groupBy(ownPods(pods, image), ({ executorId }) => executorId);
  const byName = groupBy(
    pods.flatMap((pod) => pod.names.map((key) => ({ key, pod }))),
    ({ key }) => key,
  );
  const named = (key: string): Pod[] => byName.get(key)?.map(({ pod }) => pod) ?? [];
  return ({ id, host }) => {
    // An address may since have gone to another executor, or have been left by a pod that has ended.
    const couldBe = ({ executorId, ended }: Pod): boolean => (executorId === undefined ? !ended : executorId === id);
    const candidates = [
      ...(own.get(id) ?? []).filter((pod) => !isElsewhere(pod, host)),
      ...[...named(host), ...named(id)].filter(couldBe),
      // A driver's host is the service in front of its pod.
      ...(id === DRIVER ? named(host.replace(/-svc\..*/, "")) : []),
    ];
    return candidates[0]?.node;
  };
}

/** A loopback address, as under a service mesh, does not say which pod it is. */
const isPodAddress = (text: string): boolean => isIPv4(text) && !text.startsWith("127.");

const isElsewhere = ({ names }: Pod, host: string): boolean =>
  isPodAddress(host) && names.some(isPodAddress) && !names.includes(host);

/** The executor pods of the application that the evidence favours, or none if it favours none. */
function ownPods(pods: readonly Pod[], { executors, provenance }: ClusterImage): Pod[] {
  const hosts = new Map(executors.map(({ id, host }) => [id, host]));
  const atItsAddress = ({ executorId = "", names }: Pod): boolean => names.includes(hosts.get(executorId) ?? "");
  const appName = provenance.run.name.toLowerCase().replace(/[^a-z0-9]+/g, "-");
  const hasAppName = ({ prefix }: Pod): boolean => prefix?.replace(/-[0-9a-f]+$/, "") === appName;
  const evidence: ((app: Pod[]) => number)[] = [
    (app) => app.filter(atItsAddress).length,
    (app) => Number(app.some(hasAppName)),
    (app) => app.filter((pod) => atItsAddress(pod) && !pod.ended).length,
  ];
  const executorPods = pods.filter(({ prefix }) => prefix !== undefined);
  let apps = [...groupBy(executorPods, ({ prefix }) => prefix).values()];
  for (const score of evidence) {
    const scores = apps.map(score);
    const best = Math.max(...scores);
    apps = apps.filter((_, index) => scores[index] === best);
  }
  return apps.length === 1 ? (apps[0] as Pod[]) : [];
}
