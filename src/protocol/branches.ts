import { describeOldBehaviour, OLD_BEHAVIOURS, type OldBehaviour } from "./versions.ts";

/** Why a handler went the way it did, for traces. */
const BRANCHES = {
  inboxBusy: "the endpoint is still handling another message, so this one waits",
  noEndpoint: "the endpoint has stopped, so nothing handles this",

  rackFound: "the TopologyMapper has a rack for the host, which goes into the id",
  notWelcome: "the scheduler does not list the executor, so it may not register again",
  alreadyRegistered: "blockManagerInfo has this id already, so nothing is added",
  replacesManager: "the executor is listed under another id, which is removed first",
  unknownManager: "blockManagerInfo lacks this id, so the sender must register again",
  unlistedDriver: "the driver's block manager is not listed, and is let off registering",
  noBlock: "the report names no block, so it only counts as a sign of life",
  invalidLevel: "a level of NONE or with no replicas means that this copy is gone",
  memoryNotRecorded: "memSize is charged but recorded as 0, so it will never be given back",
  listedAtService: "the shuffle service can serve a block on disk, so it is listed too",
  shuffleFileMoves: "a shuffle block goes to the MapOutputTracker, not to blockLocations",
  shuffleFileIgnored: "the report of the output's other file is the one that moves it",
  notShuffleFile: "it is neither a shuffle's index file nor its data file",
  unknownMapOutput: "the MapOutputTracker has no output of this task, so nothing moves",
  holdersReport: "the tables stay as they are until each holder reports the removal",
  noHolders: "blockLocations lists no holder, so nobody is told",
  rddForgottenFirst: "the tables are cleared first, and then every block manager is told",
  serviceDeletes: "an executor has gone, so its shuffle service deletes its files",
  unknownExecutor: "blockManagerIdByExecutor lacks the executor, so nothing is removed",
  noProactiveCopies: "spark.storage.replication.proactive is off, so no copy is replaced",
  proactiveCopies: "a survivor is asked to copy each RDD block that still has one",
  noPeersForStranger: "blockManagerInfo lacks the asker, so it gets no peers",

  startsExpiryCheck: "HeartbeatReceiver starts the timer that looks for silent executors",
  unknownHeartbeat: "executorLastSeen lacks the executor, so it must register again",
  executorExpired: "an executor has been silent past the timeout, and is to be removed",
  registersExecutor: "the executor asks the driver to register it",
  registersApplication: "tryRegisterAllMasters: the application is offered to every master",

  startsWorkerCheck: "it starts the timer that looks for silent workers",
  nothingToRecover: "no earlier master left anything to recover, so it leads at once",
  beginsRecovery: "an earlier master left records, so their owners are asked to answer",
  allAnswered: "no worker or application is UNKNOWN any more, so recovery ends",
  notRecovering: "the master is not RECOVERING, so there is nothing to complete",
  standby: "the master is in STANDBY, and leaves this to the leader",
  duplicateWorker: "idToWorker has this id already, so nothing is added",
  replacesWorker: "a DEAD or UNKNOWN worker had this address, and gives way",
  addressTaken: "a live worker has this address, so the new one is refused",
  deadWorkerBeats: "the worker was given up as DEAD, so it is told to register again",
  unknownWorker: "the master does not list this worker, and ignores it",
  strayProcess: "the worker runs something that the master does not list: it is killed",
  alreadyDecommissioned: "the worker is DECOMMISSIONED already",
  workerTimedOut: "a worker has been silent past spark.worker.timeout",
  workerCulled: "a DEAD worker has been listed for spark.dead.worker.persistence checks",
  workerDisconnected: "the connection was a worker's, so the worker is removed",
  driverDisconnected: "the connection was a driver's, so its application is finished",
  duplicateApplication: "the application is listed already, and gets the same answer",
  unknownApplication: "the master does not list this application",
  unknownPlacement: "the master no longer lists this executor, and ignores the news",
  retriesExhausted: "spark.deploy.maxExecutorRetries is reached and no executor runs",
  notScheduling: "schedule() does nothing until the master is ALIVE",
  coreCapReached: "schedule(): an application has all the cores that it may have",
  executorLimitReached: "schedule(): an application has all the executors that it asked for",
  noRoomForExecutor: "schedule(): no ALIVE worker has room for another executor",
  spreadsOut: "schedule(): spreadOutApps is on, so workers give cores in turn",
  consolidates: "schedule(): spreadOutApps is off, so each worker is filled in turn",
  noRoomForDriver: "schedule(): no ALIVE worker has room for a waiting driver",
  driverLimitReached: "schedule(): spark.deploy.maxDrivers are running, so a driver waits",

  triesAllMasters: "tryRegisterAllMasters: it offers itself to every master",
  alreadyRegistering: "an attempt to register is under way, so no other starts",
  retriesLastMaster: "it has had a master, so it tries only that one",
  givesUpRegistering: "spark.worker.maxRegistrationRetries is used up, so it exits",
  refusedWorkerExits: "it is not registered with any master, so it exits",
  wrongMaster: "the sender is not its active master, so it is ignored",
  launchWhileLeaving: "the worker is decommissioned, so it launches nothing",
  noRunner: "the worker runs no such process",
  masterDisconnected: "the connection was its master's, so it registers again",
} as const;

export type Branch = keyof typeof BRANCHES | OldBehaviour;

const isOld = (branch: Branch): branch is OldBehaviour => branch in OLD_BEHAVIOURS;

export const describeBranch = (branch: Branch): string =>
  isOld(branch) ? `before ${describeOldBehaviour(branch)}` : BRANCHES[branch];
