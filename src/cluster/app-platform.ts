import type { Conf } from "../protocol/settings.ts";
import type { Platform } from "./platform.ts";

/** The same machines and network, for processes that have settings of their own. */
export function withConf(platform: Platform, conf: Conf): Platform {
  const { network, journal, disks, racks, recovery } = platform;
  return {
    conf,
    network,
    journal,
    disks,
    racks,
    recovery,
    launchExecutor: platform.launchExecutor.bind(platform),
    hostShuffleService: platform.hostShuffleService.bind(platform),
    launchDriver: platform.launchDriver.bind(platform),
    signalChild: platform.signalChild.bind(platform),
    startContainer: platform.startContainer.bind(platform),
    stopContainer: platform.stopContainer.bind(platform),
    countContainers: platform.countContainers.bind(platform),
    wouldServe: platform.wouldServe.bind(platform),
    exit: platform.exit.bind(platform),
  };
}
