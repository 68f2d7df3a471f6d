// State is plain data, Maps and Sets, so one walk saves all of it. Large tables sit in Sections, which are decoded on
// first use and encoded again only after a change: the cost of saving follows what a command touched.
import { getOrInsert } from "./maps.ts";
import { beat } from "./progress.ts";

/** A piece of saved text. A state file can keep it compressed until it is read. */
export interface Chunk {
  readonly text: string;
}

export interface Snapshot {
  readonly core: Chunk;
  readonly sections: readonly Chunk[];
}

interface Codec<T, Packed = unknown> {
  pack(value: T): Packed;
  unpack(packed: Packed): T;
  copy?(value: T): T;
}

/** From its second reading, forks of one snapshot share each section that can be copied, until they change it. */
let decoded = new WeakMap<Chunk, unknown>();

const CODECS = new Map<string, Codec<unknown>>();

/** A change made through `read` would not be saved. */
type Unchangeable<T> = T extends Map<infer Key, infer Value> ? ReadonlyMap<Key, Value> : Readonly<T>;

export class Section<T> {
  private isShared = false;

  constructor(
    readonly kind: string,
    private value: T | undefined,
    private chunk?: Chunk,
  ) {}

  /** The value, for callers that leave it as it is. */
  get read(): Unchangeable<T> {
    return this.current as Unchangeable<T>;
  }

  /** The value, for callers that may change it. Ask again after waiting: a snapshot may have been taken. */
  get write(): T {
    let value = this.current;
    if (this.isShared) this.value = value = this.codec.copy?.(value) as T;
    this.isShared = false;
    this.chunk = undefined;
    return value;
  }

  encode(): Chunk {
    beat();
    this.chunk ??= { text: JSON.stringify(this.codec.pack(this.current)) };
    return this.chunk;
  }

  private get current(): T {
    return (this.value ??= this.decode(this.chunk as Chunk));
  }

  private decode(chunk: Chunk): T {
    const value = (decoded.get(chunk) as T | undefined) ?? this.codec.unpack(JSON.parse(chunk.text));
    this.isShared = decoded.has(chunk);
    if (this.codec.copy) decoded.set(chunk, this.isShared ? value : undefined);
    return value;
  }

  private get codec(): Codec<T> {
    return CODECS.get(this.kind) as Codec<T>;
  }
}

/** Declares a kind of section and returns its constructor. The name is part of the saved format. */
export function sectionKind<T, Packed>(kind: string, codec: Codec<T, Packed>): (value: T) => Section<T> {
  CODECS.set(kind, codec);
  return (value) => new Section(kind, value);
}

/** A section of any state, saved by the general walk. */
export const plainSection = sectionKind<unknown, unknown>("plain", {
  pack: (value) => pack(value, new Map()),
  unpack: (packed) => unpack(packed, () => undefined),
}) as <T>(value: T) => Section<T>;

export function takeSnapshot(state: unknown): Snapshot {
  // The history keeps old chunks, and their decoded forms are several times as large.
  decoded = new WeakMap();
  const sections = new Map<Section<unknown>, number>();
  const text = JSON.stringify(pack(state, sections));
  return { core: { text }, sections: Array.from(sections.keys(), (section) => section.encode()) };
}

/** Returns a copy of the state that shares nothing changeable with any other. */
export function restoreSnapshot({ core, sections }: Snapshot): unknown {
  const restored: Section<unknown>[] = [];
  return unpack(
    JSON.parse(core.text),
    (kind, index) => (restored[index] ??= new Section(kind, undefined, sections[index])),
  );
}

type Tagged =
  | { $: "map"; keys: unknown[]; values: unknown[] }
  | { $: "set"; values: unknown[] }
  | { $: "section"; kind: string; index: number }
  | { $: "infinity" };

function pack(value: unknown, sections: Map<Section<unknown>, number>): unknown {
  if (typeof value !== "object" || value === null) return value === Infinity ? { $: "infinity" } : value;
  const each = (items: Iterable<unknown>): unknown[] => Array.from(items, (item) => pack(item, sections));
  if (Array.isArray(value)) return value.map((item) => pack(item, sections));
  if (value instanceof Map) return { $: "map", keys: [...value.keys()], values: each(value.values()) };
  if (value instanceof Set) return { $: "set", values: [...value] };
  if (value instanceof Section) {
    if (!sections.has(value)) sections.set(value, sections.size);
    return { $: "section", kind: value.kind, index: sections.get(value) };
  }
  const packed: Record<string, unknown> = { ...value };
  for (const key in packed) packed[key] = pack(packed[key], sections);
  return packed;
}

function unpack(packed: unknown, sectionAt: (kind: string, index: number) => unknown): unknown {
  if (typeof packed !== "object" || packed === null) return packed;
  if (Array.isArray(packed)) return packed.map((item) => unpack(item, sectionAt));
  const tagged = packed as Tagged | { $: undefined };
  switch (tagged.$) {
    case "map":
      return new Map(tagged.keys.map((key, index) => [key, unpack(tagged.values[index], sectionAt)]));
    case "set":
      return new Set(tagged.values);
    case "section":
      return sectionAt(tagged.kind, tagged.index);
    case "infinity":
      return Infinity;
    case undefined: {
      const fields = packed as Record<string, unknown>;
      for (const key in fields) fields[key] = unpack(fields[key], sectionAt);
      return fields;
    }
  }
}

/** Numbers the distinct values that a table repeats, so that each is saved once. */
export class Interned<T extends object> {
  readonly values: T[] = [];
  /** Equal values can be different objects after loading, so the objects only spare us the key. */
  private readonly indexes = new Map<T | string, number>();

  indexOf(value: T): number {
    let index = this.indexes.get(value);
    if (index === undefined) {
      index = getOrInsert(this.indexes, JSON.stringify(value), () => this.values.push(value) - 1);
      this.indexes.set(value, index);
    }
    return index;
  }
}
