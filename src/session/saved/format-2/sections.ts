import type { Chunk } from "../../../support/snapshot.ts";

export interface SavedMap<Key, Value> {
  $: "map";
  keys: Key[];
  values: Value[];
}

export interface SectionRef {
  $: "section";
  kind: string;
  index: number;
}

export const savedMap = <Key, Value>(keys: Key[], values: Value[]): SavedMap<Key, Value> => ({
  $: "map",
  keys,
  values,
});

/** The snapshots of one file share chunks, and so must their successors. */
const converted = new WeakMap<Chunk, Chunk>();

/** Most commands read few sections, so each is converted when it is first read or saved. */
function lazily<Old>(chunk: Chunk, convert: (old: Old) => unknown): Chunk {
  let text: string | undefined;
  const successor = converted.get(chunk) ?? {
    get text(): string {
      return (text ??= JSON.stringify(convert(JSON.parse(chunk.text) as Old)));
    },
  };
  converted.set(chunk, successor);
  return successor;
}

export class Sections {
  readonly chunks: Chunk[];

  constructor(private readonly old: readonly Chunk[]) {
    this.chunks = [...old];
  }

  read<Old>({ index }: SectionRef): Old {
    return JSON.parse((this.old[index] as Chunk).text) as Old;
  }

  convert<Old>(ref: SectionRef, convert: (old: Old) => unknown, kind = ref.kind): SectionRef {
    this.chunks[ref.index] = lazily(this.old[ref.index] as Chunk, convert);
    return { ...ref, kind };
  }

  add(value: unknown): SectionRef {
    return { $: "section", kind: "plain", index: this.chunks.push({ text: JSON.stringify(value) }) - 1 };
  }
}
