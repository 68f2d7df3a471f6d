import { DRIVER } from "../../protocol/block-manager-id.ts";
import { addressIn, shuffleServiceAddress } from "../../protocol/message.ts";
import { shuffleService } from "../../protocol/messages/transfer.ts";
import { RpcFailure } from "../../support/future.ts";
import type { Platform, Process } from "../platform.ts";
import type { Endpoint } from "../rpc/inbox.ts";
import { type EnvState, RpcEnv } from "../rpc/rpc-env.ts";
import type { DiskStore } from "./disk-store.ts";
import { serveShuffle, transferredBytes } from "./storage-endpoint.ts";

export interface ShuffleServiceState {
  readonly host: string;
  readonly env: EnvState;
  /** Each executor's folder, by the executor's address. */
  readonly localDirs: Map<string, string>;
  /** The standalone worker in whose process it runs, if any. */
  worker: string | null;
}

/** The external shuffle service of one host. */
export class ShuffleService implements Process {
  readonly env: RpcEnv;

  constructor(
    readonly platform: Platform,
    readonly state: ShuffleServiceState,
  ) {
    this.env = new RpcEnv(platform.network, shuffleServiceAddress(state.host), state.host, state.env);
    this.env.setupEndpoint(endpoint, this);
    this.env.tables = () => ({ executors: new Map(state.localDirs) });
  }

  connections(): string[] {
    return [];
  }

  /** The files stay on the host, but nobody serves them. */
  beforeDeath(): null {
    const { disks, journal, network } = this.platform;
    for (const name of this.state.localDirs.values()) {
      const files = disks.open(name);
      const driver = network.processes.get(addressIn(files.dir.app, DRIVER));
      if (driver) journal.beforeChanges(driver, () => files.blocks());
    }
    return null;
  }

  filesOf(app: string, executorId: string): DiskStore {
    return this.platform.disks.open(this.state.localDirs.get(addressIn(app, executorId)));
  }
}

const endpoint: Endpoint<typeof shuffleService, ShuffleService> = {
  protocol: shuffleService,
  replyBytes: transferredBytes,
  receive: {
    RegisterExecutor(self, { appId, execId, localDirs }) {
      self.state.localDirs.set(addressIn(appId, execId), localDirs);
      self.platform.disks.upsets++;
      return true;
    },
    GetLocalDirsForExecutors(self, { appId, execId }) {
      const dir = self.state.localDirs.get(addressIn(appId, execId));
      if (dir === undefined) throw new RpcFailure("refused", `${self.env.node} does not know ${execId}`);
      return dir;
    },
    OpenBlocks(self, { appId, execId, blockId }) {
      const size = self.filesOf(appId, execId).sizeOf(blockId);
      if (size === undefined) throw new RpcFailure("refused", `${self.env.node} has no file ${blockId} of ${execId}`);
      return { size, diskSize: size, records: 0 };
    },
    FetchShuffleBlocks: (self, body) => serveShuffle(self.filesOf(body.appId, body.execId), self.env.node, body),
    RemoveBlocks: (self, { appId, execId, blockIds }) =>
      blockIds.filter((block) => self.filesOf(appId, execId).remove(block)).length,
  },
};
