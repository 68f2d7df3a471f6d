import type { BlockId } from "../protocol/block-id.ts";
import type { ListenerEvent } from "../protocol/listener.ts";
import { type Section, sectionKind } from "../support/snapshot.ts";
import { blockOf, type ClusterEvent, type EventType, type Happening } from "./happenings.ts";
import type { RpcEnv } from "./rpc/rpc-env.ts";

const PAGE_EVENTS = 250;
const KEPT_PAGES = 20;

type Page = ClusterEvent[];

const eventPage = sectionKind<Page, Page>("events", {
  pack: (page) => page,
  unpack: (page) => page,
  copy: (page) => page.slice(),
});

export interface JournalState {
  /** How many events there have ever been. */
  total: number;
  pages: Section<Page>[];
}

export const emptyJournal = (): JournalState => ({ total: 0, pages: [] });

/** Hears of a block or map output just before any copy or record of it changes. */
export type BlockWatcher = (app: string, block: BlockId) => void;

/** The recent events. They are kept in pages, so that saving encodes only the newest few. */
export class Journal {
  readonly watchers = new Set<BlockWatcher>();
  /** Sees every event, however many there are. */
  tap: ((what: Happening, node: string, app: string | null) => void) | undefined = undefined;
  /** Hears all that any driver posts. */
  onListenerEvent: ((app: string, event: ListenerEvent) => void) | undefined = undefined;

  constructor(
    readonly state: JournalState,
    private readonly isUnsized: (app: string | null, block: BlockId) => boolean,
  ) {}

  get total(): number {
    return this.state.total;
  }

  /** How many old events have been let go. */
  get forgotten(): number {
    return (Math.ceil(this.state.total / PAGE_EVENTS) - this.state.pages.length) * PAGE_EVENTS;
  }

  clear(): void {
    Object.assign(this.state, emptyJournal());
  }

  /** `node` is for what the driver notes of an executor. */
  record(env: RpcEnv, what: Happening, node = env.node): void {
    const { network, app } = env;
    const { pages } = this.state;
    this.tap?.(what, node, app);
    if (this.state.total++ % PAGE_EVENTS === 0) pages.push(eventPage([]));
    if (pages.length > KEPT_PAGES) pages.shift();
    pages[pages.length - 1]?.write.push({ time: network.now, app, node, cause: network.cause, what });
  }

  /** A driver's listener: it records the events that tell where blocks are. */
  hear(env: RpcEnv, event: ListenerEvent): void {
    this.onListenerEvent?.(env.app as string, event);
    if (event.type === "UnpersistRDD") this.record(env, event);
    else if ("executorId" in event) this.record(env, event, event.executorId);
  }

  /** The events after the first `mark`, or those of one type, as far as they are still kept. */
  since<Type extends EventType>(mark: number, type?: Type): ClusterEvent<Type>[] {
    const events: ClusterEvent[] = [];
    const { forgotten, total } = this;
    for (let index = Math.max(mark - forgotten, 0); index < total - forgotten; index++) {
      const page = this.state.pages[Math.floor(index / PAGE_EVENTS)]?.read as Page;
      const event = page[index % PAGE_EVENTS] as ClusterEvent;
      if (type !== undefined && event.what.type !== type) continue;
      const block = blockOf(event.what);
      events.push(block !== undefined && this.isUnsized(event.app, block) ? { ...event, unsized: true } : event);
    }
    return events as ClusterEvent<Type>[];
  }

  beforeChange(env: RpcEnv, block: BlockId): void {
    if (this.watchers.size > 0) for (const watcher of this.watchers) watcher(env.app as string, block);
  }

  /** `blocks` is called only if someone is watching, since it may have to decode a section. */
  beforeChanges(env: RpcEnv, blocks: () => Iterable<BlockId>): void {
    if (this.watchers.size > 0) for (const block of blocks()) this.beforeChange(env, block);
  }
}
