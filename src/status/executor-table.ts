import { DRIVER, FALLBACK_ID } from "../protocol/block-manager-id.ts";
import type { ListenerEvent } from "../protocol/listener.ts";
import { plainSection, Section } from "../support/snapshot.ts";
import { type Instant, knownBy, surplus } from "./instant.ts";

/** One life of a block manager. An id can have several. */
export interface ExecutorSummary {
  readonly id: string;
  readonly host: string;
  readonly port: number;
  cores: number;
  readonly onHeap: number;
  readonly offHeap: number;
  readonly added: Instant;
  removed: Instant | null;
  removeReason: string | null;
}

export interface ExecutorTableState {
  readonly current: Map<string, ExecutorSummary>;
  /** In order of removal. */
  former: ExecutorSummary[];
  /** An executor and its block manager are announced in either order. */
  readonly cores: Map<string, number>;
}

export const emptyExecutorTable = (): Section<ExecutorTableState> =>
  plainSection({ current: new Map(), former: [], cores: new Map() });

/** Those that run tasks. In local mode that is the driver. */
export function withoutIdleDriver(all: readonly ExecutorSummary[]): readonly ExecutorSummary[] {
  const others = all.filter(({ id }) => id !== DRIVER);
  return others.length > 0 ? others : all;
}

export class ExecutorTable {
  /** Ids that an ExecutorAdded has announced since they were last removed. */
  private readonly announced = new Set<string>();
  /** Block managers that registered after their executor had been removed. No task can run there. */
  private readonly ghosts = new Map<string, ListenerEvent<"BlockManagerAdded">>();
  /** The ids that have been removed from a log, which may have any number. */
  private readonly departed = new Set<string>();

  constructor(
    private readonly section: Section<ExecutorTableState>,
    /** A log says no more of a registration than its address, so that is how a process is known again. */
    private readonly isLog: boolean,
  ) {}

  /** In order of arrival. */
  /** Undefined unless it was announced as an executor, as a driver is only in local mode. */
  coresOf(id: string): number | undefined {
    return this.section.read.cores.get(id);
  }

  all(): ExecutorSummary[] {
    const { current, former } = this.section.read;
    return [...former, ...current.values()].sort((a, b) => a.added.seq - b.added.seq);
  }

  /** Where the executor of this id was when an event happened. Null once it is no longer kept. */
  hostAt(id: string, seq: number): string | null {
    const { current, former } = this.section.read;
    const isIt = (life: ExecutorSummary): boolean => life.id === id && life.added.seq <= seq;
    const running = current.get(id);
    return (running && isIt(running) ? running : (former.findLast(isIt) ?? running))?.host ?? null;
  }

  executorAdded({ executorId, totalCores }: ListenerEvent<"ExecutorAdded">, at: Instant): void {
    const { current, cores } = this.section.write;
    cores.set(executorId, Math.max(1, totalCores));
    if (this.isLog) this.announced.add(executorId);
    const early = this.ghosts.get(executorId);
    if (early && this.ghosts.delete(executorId)) this.blockManagerAdded(early, at);
    const executor = current.get(executorId);
    if (executor) executor.cores = Math.max(1, totalCores);
  }

  blockManagerAdded(event: ListenerEvent<"BlockManagerAdded">, added: Instant): void {
    const { executorId: id, host, port, maxOnHeapMem: onHeap, maxOffHeapMem: offHeap } = event;
    if (id === FALLBACK_ID.executorId || (this.isLog && this.registeredAgain(event))) return;
    const { current, cores } = this.section.write;
    if (current.has(id)) this.removed(id, null, added);
    current.set(id, {
      id,
      host,
      port,
      cores: cores.get(id) ?? 1,
      onHeap,
      offHeap,
      added,
      removed: null,
      removeReason: null,
    });
  }

  /** Spark posts the loss of the executor, with its reason, and that of its block manager, in either order. */
  removed(id: string, reason: string | null, at: Instant): void {
    const { current, former } = this.section.write;
    if (reason !== null) this.announced.delete(id);
    const running = current.get(id);
    if (running) {
      running.removed = at;
      current.delete(id);
      former.push(running);
      if (this.isLog) this.departed.add(id);
    }
    const executor = this.latestFormer(id);
    if (executor) executor.removeReason ??= reason;
  }

  trim(retained: number): void {
    const { current, former, cores } = this.section.write;
    for (const { id } of former.splice(0, surplus(former.length, retained))) if (!current.has(id)) cores.delete(id);
  }

  cutAfter(seq: number): void {
    const known = this.all().filter(({ added }) => added.seq <= seq);
    const state = this.section.write;
    state.former = state.former.filter(({ removed }) => knownBy(seq, removed));
    state.current.clear();
    for (const executor of known)
      if (!knownBy(seq, executor.removed))
        state.current.set(executor.id, { ...executor, removed: null, removeReason: null });
  }

  private latestFormer(id: string): ExecutorSummary | undefined {
    if (this.isLog && !this.departed.has(id)) return undefined;
    return this.section.write.former.findLast((each) => each.id === id);
  }

  /** A block manager that the driver has forgotten registers again with all its blocks, and its life goes on. */
  private registeredAgain(event: ListenerEvent<"BlockManagerAdded">): boolean {
    const { executorId: id, host, port } = event;
    const { current, former } = this.section.write;
    const known = current.get(id) ?? this.latestFormer(id);
    if (known?.host !== host || known.port !== port) return false;
    if (known.removeReason !== null) {
      if (this.announced.has(id)) return false;
      this.ghosts.set(id, event);
    } else if (known.removed) {
      former.splice(former.lastIndexOf(known), 1);
      current.set(id, Object.assign(known, { removed: null }));
    }
    return true;
  }
}
