// Outlines a physical plan. The optimizer prunes columns and pushes filters down anew for each query, so a signature
// leaves both out.

import { createHash } from "node:crypto";
import { type Operation, type Operator, type PlanOutline, READS_TABLE } from "../../protocol/plan.ts";
import { items, type Json, part } from "../fields.ts";
import { description } from "./labels.ts";
import { aliasIn, COLUMN_ID, columnIdsIn, conjunctsOf, itemsOf, splitOutside } from "./plan-text.ts";

const [MOST_DEPTH, MOST_OPERATIONS, MOST_NAMES, MOST_TEXT] = [400, 500, 6, 20_000];

/** These change how rows are held, ordered or placed, and not which rows there are. */
const PLUMBING =
  /^(?:AdaptiveSparkPlan|WholeStageCodegen|InputAdapter|ColumnarToRow|RowToColumnar|Sort$|Coalesce|WindowGroupLimit|AQEShuffleRead|CustomShuffleReader)|QueryStage$|Exchange$/;
const WRITES = /^(?:Execute |AppendData|Overwrite|ReplaceData|WriteDelta)/;

/** Conditions that the optimizer adds by itself. */
const INFERRED = /^isnotnull\([^()]*\)$|^dynamicpruning|^might_contain|^true$/;

interface Condition {
  readonly digest: string;
  readonly columns: readonly string[];
}

type Draft = { -readonly [Field in keyof Operation]: Operation[Field] };

/** The rows that a node gives. */
interface Rows {
  readonly signature: string;
  readonly conditions: readonly Condition[];
  readonly sources: readonly string[];
  readonly last: Draft | undefined;
  /** Of an aggregation that may be only the first half of one. */
  readonly grouping?: string;
}

const digest = (...parts: readonly string[]): string =>
  createHash("sha1").update(parts.join("\n")).digest("base64").slice(0, 11);

const textOf = (value: unknown): string => (typeof value === "string" ? value.slice(0, MOST_TEXT) : "");
const listOf = (value: unknown): Json[] => items(value).map(part);
const digestsOf = (conditions: readonly Condition[]): string[] =>
  [...new Set(conditions.map((it) => it.digest))].sort();

/** A table's name, or the last part of a path that is not a partition's folder. */
function nameOf(place: string | undefined): string | null {
  const parts = description(place?.replace(/\?.*/, ""))?.split("/") ?? [];
  const name = parts.findLast((each) => /^[^=*]+$/.test(each));
  return name?.replaceAll("`", "").replace(/^spark_catalog\./, "") ?? null;
}

/** Only plain names are kept, since an expression can have a secret in it. */
const namesIn = (items: readonly string[], pattern: RegExp): string[] =>
  [...new Set(items.flatMap((item) => pattern.exec(item)?.[1] ?? []))].slice(0, MOST_NAMES);
const [COLUMN, CALL] = [/^([A-Za-z]\w{0,40})#\d+L?$/, /^([A-Za-z_]\w{0,40})\(/];

export function outlineOf(root: unknown): PlanOutline {
  const outliner = new Outliner();
  outliner.visit(part(root), 0);
  const { operations, metricIds, target } = outliner;
  return { operations: operations.slice(0, MOST_OPERATIONS), metricIds, target };
}

class Outliner {
  readonly operations: { operation: Draft; from: number; to: number }[] = [];
  readonly metricIds: number[] = [];
  target: string | null = null;
  /** What each computed column is, by its id. */
  private readonly definitions = new Map<string, string>();

  visit(node: Json, depth: number): Rows {
    const [from, firstOperation] = [this.metricIds.length, this.operations.length];
    const children = depth < MOST_DEPTH ? listOf(node.children) : [];
    const inputs = children
      .filter(({ nodeName }) => !textOf(nodeName).includes("Subquery"))
      .map((child) => this.visit(child, depth + 1));
    for (const { accumulatorId } of listOf(node.metrics))
      if (typeof accumulatorId === "number") this.metricIds.push(accumulatorId);
    const [name, line] = [textOf(node.nodeName).trim(), textOf(node.simpleString)];
    const [input] = inputs;
    if (WRITES.test(name)) this.target ??= nameOf(/^(?:Execute )?\w+ ([^\s,]+)/.exec(line)?.[1]);
    if (input === undefined) return this.scan(name, line, part(node.metadata), from);
    if (READS_TABLE.test(name)) return this.cached(input, firstOperation);
    return PLUMBING.test(name) ? input : this.operate(name, line.slice(line.search(/[ (]|$/)).trim(), inputs, from);
  }

  private operate(name: string, text: string, inputs: readonly Rows[], from: number): Rows {
    const input = inputs[0] as Rows;
    if (name === "Filter") return this.filter(text, input);
    if (name === "Project") return this.project(itemsOf(text), input, from);
    if (/Join$|^CartesianProduct/.test(name)) return this.join(text, inputs, from);
    if (name.endsWith("Aggregate")) return this.aggregate(text, input, from);
    const [first = "", ...rest] = splitOutside(text, ",");
    if (name.startsWith("Window")) return this.window(itemsOf(first), rest, input, from);
    if (name.endsWith("EvalPython")) return this.udf(itemsOf(first), input, from);
    const isUdf = /In(?:Pandas|Arrow)|^Map(?:Partitions|Elements|Groups)/.test(name);
    const keepsRows = name === "Union" || name === "Generate";
    // What follows a generator is the list of columns that this query needs.
    const signature = digest(name, this.plain(name === "Generate" ? first : text), ...inputs.map(whole(keepsRows)));
    const rows = { ...merged(inputs), signature, ...(keepsRows ? {} : { conditions: [] }) };
    return this.add(isUdf ? "udf" : null, rows, from, { names: isUdf ? namesIn([first, ...rest], CALL) : [] });
  }

  private scan(name: string, line: string, metadata: Json, from: number): Rows {
    const location = textOf(metadata.Location) || /Location: ([^\]]*\])/.exec(line)?.[1];
    const table = /^(?:File|Batch)?Scan (?:\w+ )?([\w.`]+) ?\[/.exec(line)?.[1];
    const path = /\[([^\],]+)/.exec(location ?? "")?.[1];
    const source = nameOf(table?.includes(".") ? table : path);
    // Rows from the driver or from an RDD have nothing but their columns' ids to tell them apart.
    const isAnonymous = /ExistingRDD|LocalTableScan|^Scan$/.test(name);
    const isFiles = location !== undefined && line.startsWith("FileScan");
    const what = isFiles ? location : isAnonymous ? line : this.plain(line.replace(/\[[^[\]]*\]/, ""));
    const partitionFilters = textOf(metadata.PartitionFilters) || /PartitionFilters: (\[[^\]]*\])/.exec(line)?.[1];
    const conditions = itemsOf(partitionFilters).flatMap((each) => this.conditionsIn(each));
    return this.add(null, { signature: digest(name, what), conditions, sources: source ? [source] : [] }, from);
  }

  private cached(input: Rows, firstOperation: number): Rows {
    for (const { operation } of this.operations.slice(firstOperation))
      operation.cached = operation === input.last ? "result" : (operation.cached ?? "input");
    return { ...input, last: undefined, grouping: undefined };
  }

  private filter(text: string, input: Rows): Rows {
    const conditions = this.conditionsIn(text);
    if (input.last) input.last.laterFilters = [...input.last.laterFilters, ...digestsOf(conditions)];
    return { ...input, conditions: [...input.conditions, ...conditions], grouping: undefined };
  }

  private project(items: readonly string[], input: Rows, from: number): Rows {
    const aliases = items.flatMap((item) => aliasIn(item) ?? []);
    const columns = aliases.map(({ expression }) => digest(this.plain(expression)));
    for (const [index, { id }] of aliases.entries()) this.definitions.set(id, columns[index] as string);
    const calls = aliases.map(({ expression }) => expression).filter((each) => /\bUDF[:(]/.test(each));
    const rows = calls.length > 0 ? this.udf(calls, input, from) : input;
    if (rows.last) rows.last.laterColumns = [...rows.last.laterColumns, ...columns];
    return rows;
  }

  /** A pushed filter can turn an outer join into an inner one, and adaptive execution changes its algorithm. */
  private join(text: string, inputs: readonly Rows[], from: number): Rows {
    const parts = splitOutside(text.replace(/^\(skew=true\)/, ""), ",");
    const keys = parts.filter((each) => each.startsWith("["));
    const kind = parts.filter((each) => /^(?:LeftSemi|LeftAnti|Existence)/.test(each));
    const own = parts.filter((each) => !each.startsWith("[") && each.includes("#") && !kind.includes(each));
    const signature = digest("join", this.plain([...keys, ...kind].join()), ...inputs.map(whole(true)));
    const { sources, conditions } = merged(inputs);
    const all = [...conditions, ...own.flatMap((each) => this.conditionsIn(each))];
    return this.add("join", { signature, sources, conditions: all }, from, {
      names: namesIn(itemsOf(keys[0]), COLUMN),
    });
  }

  private aggregate(text: string, input: Rows, from: number): Rows {
    const lists = splitOutside(text.slice(1, -1), ",").map((each) => itemsOf(each.slice(each.indexOf("["))));
    const [keys = [], calls = []] = lists;
    const functions = calls.map((call) => digest(this.plain(call.replace(/^(?:partial|merge|finalmerge)_/, ""))));
    // The first half has the expression of a key, and the second only its column.
    const grouping = keys.map((key) => columnIdsIn(key).at(-1)).join();
    const isSecondHalf = input.grouping === grouping && input.last === this.operations.at(-1)?.operation;
    if (isSecondHalf) this.operations.pop();
    const rows = isSecondHalf ? input : this.keyedBy(keys, ["aggregation", ...keys], input);
    const details = { functions, names: namesIn(keys, COLUMN) };
    const added = this.add(keys.length > 0 ? "aggregation" : null, rows, from, details);
    return { ...added, grouping: isSecondHalf ? undefined : grouping };
  }

  /** Like a UDF, it is dropped from a query that does not use its column, so it is not in the signatures above it. */
  private window(calls: readonly string[], specification: readonly string[], input: Rows, from: number): Rows {
    const keys = itemsOf(specification[0]);
    const functions = calls.map((call) => digest(this.plain(aliasIn(call)?.expression ?? call)));
    const rows = this.keyedBy(keys, ["window", ...specification], input);
    return { ...input, last: this.add("window", rows, from, { functions, names: namesIn(keys, COLUMN) }).last };
  }

  private udf(calls: readonly string[], input: Rows, from: number): Rows {
    const details = { functions: calls.map((call) => digest(this.plain(call))), names: namesIn(calls, CALL) };
    const { last } = this.add("udf", { ...input, signature: digest("udf", input.signature) }, from, details);
    return { ...input, last, grouping: undefined };
  }

  /** Only a condition on the keys can have been pushed through. Any other makes it different work. */
  private keyedBy(keys: readonly string[], what: readonly string[], input: Rows): Rows {
    const ids = new Set(keys.flatMap(columnIdsIn));
    const isOnKeys = ({ columns }: Condition): boolean => columns.length > 0 && columns.every((id) => ids.has(id));
    const others = digestsOf(input.conditions.filter((each) => !isOnKeys(each)));
    const signature = digest(this.plain(what.join()), input.signature, ...others);
    return { ...input, signature, conditions: input.conditions.filter(isOnKeys) };
  }

  private add(operator: Operator | null, rows: Omit<Rows, "last">, from: number, details: Partial<Draft> = {}): Rows {
    const { signature, conditions, sources } = rows;
    const blank = { functions: [], laterFilters: [], laterColumns: [], cached: null, names: [] };
    const operation: Draft = { operator, signature, filters: digestsOf(conditions), sources, ...blank, ...details };
    this.operations.push({ operation, from, to: this.metricIds.length });
    return { signature, conditions, sources, last: operation };
  }

  private conditionsIn(text: string): Condition[] {
    return conjunctsOf(text)
      .filter((term) => !INFERRED.test(term))
      .map((term) => ({
        digest: digest(/subquery/i.test(term) ? term : this.plain(term)),
        columns: columnIdsIn(term),
      }));
  }

  /** Without the ids, which differ each time that a program builds the same DataFrame. */
  private plain(text: string): string {
    return text.replace(COLUMN_ID, (id) => this.definitions.get(id) ?? "");
  }
}

/** A signature, with the conditions too unless they can pass through. */
const whole =
  (passesConditions: boolean) =>
  ({ signature, conditions }: Rows): string =>
    passesConditions ? signature : [signature, ...digestsOf(conditions)].join();

const merged = (inputs: readonly Rows[]): Pick<Rows, "conditions" | "sources"> => ({
  conditions: inputs.flatMap(({ conditions }) => conditions),
  sources: [...new Set(inputs.flatMap(({ sources }) => sources))].slice(0, MOST_NAMES),
});
