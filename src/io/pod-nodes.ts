import type { NodeOf } from "../cluster/cluster-image.ts";
import { fileError } from "../support/errors.ts";
import { name } from "./fields.ts";

/** Reads lines of POD NODE, or the table of `kubectl get pods -o wide`. */
export function parsePodNodes(text: string, path: string): NodeOf {
  const lines = text
    .split(/\r\n?|\n/)
    .map((line, index) => ({ line, number: index + 1 }))
    .filter(({ line }) => /\w/.test(line) && !line.trimStart().startsWith("#"));
  // kubectl puts spaces inside a cell, as in "1 (5m ago)", but at least two between cells.
  const isWide = /\bNAME\b.*\bNODE\b/.test(lines[0]?.line ?? "") && / {2}/.test(lines[0]?.line ?? "");
  const cells = (line: string): string[] =>
    line
      .trim()
      .split(isWide ? / {2,}/ : /[\s,;=]+/)
      .map((cell) => cell.replace(/^"|"$/g, ""))
      .filter(Boolean);
  const header = cells(lines[0]?.line ?? "").map((cell) => cell.toUpperCase());
  const hasHeader = header.includes("NODE");
  const nodes = new Map<string, string>();
  for (const { line, number } of lines.slice(Number(hasHeader))) {
    const row = cells(line);
    const node = row[hasHeader ? header.indexOf("NODE") : 1];
    if (node === undefined || (!hasHeader && row.length > 2))
      throw fileError(
        `${path}, line ${number}: write a pod's address or name, then its node.`,
        "The output of `kubectl get pods -o wide` works too.",
      );
    if (node === "<none>") continue;
    for (const pod of hasHeader
      ? row.filter((_, column) => /^(NAME|IP|POD|HOST|EXECUTOR)/.test(header[column] ?? ""))
      : row.slice(0, 1)) {
      nodes.set(name(pod, "pod"), name(node, "node"));
      nodes.set(/-exec-(\d+)$/.exec(pod)?.[1] ?? name(pod, "pod"), name(node, "node"));
    }
  }
  return ({ id, host }) => nodes.get(host) ?? nodes.get(id);
}
