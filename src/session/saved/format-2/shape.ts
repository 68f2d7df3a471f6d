// What a migration reads of format 2.
import type { SavedMap, SectionRef } from "./sections.ts";

export interface OldProcess {
  blockManager: { blocks: SectionRef; migration: { loops: Record<string, unknown> } | null; mapTaskIds?: SectionRef };
}

export interface OldDriver extends OldProcess {
  app: string;
  jobLog: { jobs: SectionRef; tasks: SectionRef; nextJobId: number; nextStageId: number; nextTaskId: number };
  graph: { rdds: SectionRef; shuffles: SectionRef };
  executors: SavedMap<string, { totalCores: number; shuffleIds: { values: number[] } }>;
  tracker: { shuffleStatuses: SavedMap<number, SectionRef> };
  directory: {
    infos: SavedMap<string, { id: { host: string; port: number }; maxOnHeapMem: number; maxOffHeapMem: number }>;
  };
}

export type OldImport = Record<string, unknown> & { source: string; notes: string[] };

export interface OldRecovery {
  masters: string[];
  apps: SavedMap<string, { description: object; nextExecutorId: number }>;
}

export interface OldCore {
  shared: { journal: { pages: SectionRef[] }; recovery: OldRecovery; settings: SavedMap<string, string> };
  masters: { apps: SavedMap<string, object> }[];
  workers: { refused: boolean; offer: { workerId: string; host: string } }[];
  services: { host: string }[];
  network: { now: number; timers: { name: string; argument: string }[] };
  apps: { driver: OldDriver; executors: OldProcess[]; workload: SectionRef; imported: OldImport | null }[];
}

export interface OldRdd {
  id: number;
  name: string | null;
  partitions: number;
  parents: number[];
  executionBytes?: number;
}

export interface OldEvent {
  what: { type: string; node: string; text?: string; block?: string; origin?: string; by?: string; level?: number };
  time: number;
}

export interface OldJob {
  job: number;
  status: string;
  submittedMs: number;
  durationMs: number;
}

export interface OldTask {
  task: number;
  executor: string;
  job: number;
  stage: string;
  partition: number;
  locality: string;
  startMs: number;
  endMs: number | null;
  status: "RUNNING" | "FINISHED" | "FAILED";
}
