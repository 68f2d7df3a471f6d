import type { Message, Protocol } from "./message.ts";
import { appClient, master, worker } from "./messages/deploy.ts";
import { driverEndpoint, executorBackend, heartbeatReceiver, mapOutputTracker } from "./messages/scheduler.ts";
import { blockManagerMaster, blockManagerMasterHeartbeat, blockManagerStorage } from "./messages/storage.ts";
import { blockTransfer, shuffleService } from "./messages/transfer.ts";

/** Spark reuses some names across endpoints. Where `send` has a choice, the earlier protocol wins. */
export const PROTOCOLS: readonly Protocol[] = [
  blockManagerMaster,
  blockManagerMasterHeartbeat,
  blockManagerStorage,
  blockTransfer,
  driverEndpoint,
  executorBackend,
  heartbeatReceiver,
  mapOutputTracker,
  shuffleService,
  master,
  worker,
  appClient,
];

/** What the network tells a process when a connection closes. Faults can match it like any message. */
export const DISCONNECTED = "RemoteProcessDisconnected";

export interface CatalogueEntry extends Message {
  readonly name: string;
  readonly protocol: Protocol;
}

export const catalogue = (): CatalogueEntry[] =>
  PROTOCOLS.flatMap((protocol) =>
    Object.entries(protocol.messages).map(([name, message]) => ({ name, protocol, ...message })),
  );

export const messageNames = (): string[] => [...new Set(catalogue().map(({ name }) => name))];
