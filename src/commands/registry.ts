import { usageError } from "../support/errors.ts";
import { didYouMean, quoted } from "../support/text.ts";
import { HELP_PAGES } from "../views/help.ts";
import { advise } from "./advise.ts";
import * as blocks from "./blocks.ts";
import type { Command } from "./define/command.ts";
import * as executors from "./executors.ts";
import * as faults from "./faults.ts";
import * as jobs from "./jobs.ts";
import * as queries from "./queries.ts";
import * as real from "./real-applications.ts";
import * as session from "./scripts.ts";
import * as sitting from "./sitting.ts";
import * as standalone from "./standalone.ts";
import * as submitting from "./submitting.ts";
import * as understanding from "./understanding.ts";
import * as views from "./views.ts";
import { why } from "./why.ts";

export const TOPICS = [
  {
    name: "executors",
    title: "Executors",
    commands: [
      executors.registerExecutor,
      executors.killExecutor,
      executors.killHost,
      executors.killRack,
      executors.decommission,
      executors.removeExecutor,
      executors.heartbeat,
      executors.acquireExecutionMemory,
      executors.releaseExecutionMemory,
    ],
  },
  {
    name: "blocks",
    title: "Blocks",
    commands: [
      blocks.putBlock,
      blocks.getBlock,
      blocks.replicateBlock,
      blocks.updateBlockInfo,
      blocks.removeBlock,
      blocks.removeRdd,
      blocks.removeBroadcast,
      blocks.removeShuffle,
    ],
  },
  {
    name: "applications",
    title: "Applications",
    commands: [
      submitting.sparkSubmit,
      submitting.submitApp,
      standalone.requestExecutors,
      standalone.releaseExecutor,
      standalone.stopApp,
    ],
  },
  {
    name: "standalone",
    title: "Standalone cluster",
    commands: [
      standalone.startMaster,
      standalone.killMaster,
      standalone.registerWorker,
      standalone.killWorker,
      standalone.decommissionWorker,
      standalone.masterState,
    ],
  },
  {
    name: "jobs",
    title: "Jobs",
    commands: [jobs.createRdd, jobs.persist, jobs.unpersist, jobs.broadcast, jobs.runJob, jobs.loseMapOutputs],
  },
  {
    name: "questions",
    title: "Questions to the driver",
    commands: [
      queries.getLocations,
      queries.getLocationsAndStatus,
      queries.getBlockStatus,
      queries.getMatchingBlockIds,
      queries.getReplicateInfo,
      queries.getPeers,
      queries.getMemoryStatus,
      queries.send,
    ],
  },
  {
    name: "views",
    title: "Views",
    commands: [
      views.blocks,
      views.executors,
      views.rdds,
      views.mapOutputs,
      views.workers,
      views.apps,
      views.jobs,
      views.stages,
      views.timeline,
      views.events,
      views.state,
      views.driverTables,
      views.endpoints,
      views.messages,
    ],
  },
  {
    name: "faults",
    title: "Time and faults",
    commands: [
      faults.advance,
      faults.hold,
      faults.drop,
      faults.delay,
      faults.lag,
      faults.partition,
      faults.pause,
      faults.resume,
      faults.release,
      faults.step,
      faults.heal,
      faults.wait,
    ],
  },
  { name: "logs", title: "Real applications", commands: [real.importApp, advise, real.replay, real.fit, real.report] },
  {
    name: "understanding",
    title: "Understanding",
    commands: [
      why,
      understanding.whatIf,
      understanding.check,
      understanding.diagram,
      understanding.explain,
      understanding.lineage,
    ],
  },
  {
    name: "scripts",
    title: "Scripts and state",
    commands: [
      session.set,
      session.settings,
      session.expect,
      session.mustFail,
      session.source,
      session.exportScript,
      session.undo,
      session.reset,
      sitting.trace,
      sitting.quiet,
      session.help,
    ],
  },
] as const;

export type AnyCommand = (typeof TOPICS)[number]["commands"][number];

export const COMMANDS: ReadonlyMap<string, Command> = new Map(
  TOPICS.flatMap(({ commands }): readonly Command[] => commands).map((command) => [command.name, command]),
);

/** A command that is also a program may be pasted with its path, as in ./bin/spark-submit, or as a vendor's spark3-submit. */
export function findCommand(word: string): Command | undefined {
  const exact = COMMANDS.get(word);
  if (exact) return exact;
  const program = COMMANDS.get(word.slice(word.lastIndexOf("/") + 1).replace(/(?<=^spark)\d|\.(?:cmd|sh)$/g, ""));
  return program?.dialect?.hasArguments ? program : undefined;
}

/** All that may follow `help`. */
export const helpSubjects = (): string[] => [
  ...new Set([...COMMANDS.keys(), ...TOPICS.map(({ name }) => name), ...HELP_PAGES]),
];

export function parseHelpSubject(word: string): string {
  const subject = findCommand(word)?.name ?? word.toLowerCase();
  if (helpSubjects().includes(subject)) return subject;
  const advice = didYouMean(word, helpSubjects()) || " `help all` lists the commands.";
  throw usageError(`${quoted(word)} is not a command or a topic.${advice}`, word);
}
