import { check } from "../analysis/check.ts";
import { decommission } from "../analysis/notice.ts";
import { whatIf } from "../analysis/survey.ts";
import { why } from "../analysis/why.ts";
import { diagram } from "../views/diagram.ts";
import * as jobViews from "../views/jobs.ts";
import * as applications from "./applications.ts";
import * as blocks from "./blocks.ts";
import type { Command } from "./define/command.ts";
import * as executors from "./executors.ts";
import * as faults from "./faults.ts";
import { importApp } from "./import.ts";
import * as jobs from "./jobs.ts";
import { endpoints, explain, send } from "./messages.ts";
import * as queries from "./queries.ts";
import { fit, replay } from "./replay.ts";
import { report } from "./report.ts";
import * as session from "./scripts.ts";
import * as standalone from "./standalone.ts";
import * as views from "./views.ts";

export const TOPICS = [
  {
    title: "Executors",
    commands: [
      executors.registerExecutor,
      executors.killExecutor,
      executors.killHost,
      executors.killRack,
      decommission,
      executors.removeExecutor,
      executors.heartbeat,
      executors.acquireExecutionMemory,
      executors.releaseExecutionMemory,
    ],
  },
  {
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
    title: "Standalone cluster",
    commands: [
      standalone.startMaster,
      standalone.killMaster,
      standalone.registerWorker,
      standalone.killWorker,
      standalone.decommissionWorker,
      applications.submitApp,
      applications.requestExecutors,
      applications.releaseExecutor,
      applications.stopApp,
      standalone.masterState,
    ],
  },
  {
    title: "Jobs",
    commands: [jobs.createRdd, jobs.persist, jobs.unpersist, jobs.broadcast, jobs.runJob, jobs.loseMapOutputs],
  },
  {
    title: "Questions to the driver",
    commands: [
      queries.getLocations,
      queries.getLocationsAndStatus,
      queries.getBlockStatus,
      queries.getMatchingBlockIds,
      queries.getReplicateInfo,
      queries.getPeers,
      queries.getMemoryStatus,
      send,
    ],
  },
  {
    title: "Views",
    commands: [
      views.blocks,
      views.executors,
      views.rdds,
      views.mapOutputs,
      standalone.workers,
      standalone.apps,
      jobViews.jobs,
      jobViews.timeline,
      views.events,
      views.state,
      views.driverTables,
      endpoints,
      faults.messages,
    ],
  },
  {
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
  { title: "Real applications", commands: [importApp, replay, fit, report] },
  { title: "Understanding", commands: [why, whatIf, check, diagram, explain] },
  {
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
      session.help,
    ],
  },
] as const;

export type AnyCommand = (typeof TOPICS)[number]["commands"][number];

export const COMMANDS: ReadonlyMap<string, Command> = new Map(
  TOPICS.flatMap(({ commands }): readonly Command[] => commands).map((command) => [command.name, command]),
);
