import { DIRECTORY_TERMS } from "./directory.ts";
import { RPC_TERMS } from "./rpc.ts";
import { SCHEDULER_TERMS } from "./scheduler.ts";
import { STANDALONE_TERMS } from "./standalone.ts";
import { STORAGE_TERMS } from "./storage.ts";
import type { Term } from "./term.ts";

const BY_TOPIC = {
  "Blocks and their stores": STORAGE_TERMS,
  "The driver's tables": DIRECTORY_TERMS,
  "The standalone cluster": STANDALONE_TERMS,
  "Applications and jobs": SCHEDULER_TERMS,
  RPC: RPC_TERMS,
};

export interface GlossaryEntry extends Term {
  readonly name: string;
  readonly topic: string;
}

export const glossary = (): GlossaryEntry[] =>
  Object.entries(BY_TOPIC).flatMap(([topic, terms]) =>
    Object.entries(terms).map(([name, term]) => ({ name, topic, ...term })),
  );
