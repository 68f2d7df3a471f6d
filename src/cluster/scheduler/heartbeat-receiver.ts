import { DRIVER } from "../../protocol/block-manager-id.ts";
import { refTo } from "../../protocol/message.ts";
import { driverEndpoint, heartbeatReceiver } from "../../protocol/messages/scheduler.ts";
import { blockManagerMasterHeartbeat } from "../../protocol/messages/storage.ts";
import { executorTimeoutOf } from "../../protocol/settings.ts";
import { attempt, type Procedure, RpcFailure } from "../../support/future.ts";
import type { Driver } from "../driver.ts";
import type { Endpoint } from "../rpc/inbox.ts";

const KNOWN = { reregisterBlockManager: false };
const UNKNOWN = { reregisterBlockManager: true };

const responseFor = (known: boolean) => (known ? KNOWN : UNKNOWN);

export function setUpHeartbeatReceiver(driver: Driver): void {
  const { env, platform } = driver;
  env.setupEndpoint(endpoint, driver);
  env.onTimer("expiry-check", (_, dueAt) => {
    env.ask(refTo(heartbeatReceiver, env.address), "ExpireDeadHosts", {});
    env.setTimerAt("expiry-check", dueAt + platform.conf.expiryCheckMs);
  });
}

const endpoint: Endpoint<typeof heartbeatReceiver, Driver> = {
  protocol: heartbeatReceiver,
  onStart({ env, platform }) {
    env.took("startsExpiryCheck");
    env.setTimer("expiry-check", platform.conf.expiryCheckMs);
  },
  receive: {
    Heartbeat({ env, backend }, body) {
      const executor = backend.executors.get(body.executorId);
      if (executor === undefined || executor.lastSeenMs === null) {
        env.took("unknownHeartbeat");
        return UNKNOWN;
      }
      executor.lastSeenMs = env.network.now;
      return env
        .ask(refTo(blockManagerMasterHeartbeat, env.address), "BlockManagerHeartbeat", {
          blockManagerId: body.blockManagerId,
        })
        .map(responseFor);
    },
    ExpireDeadHosts(driver) {
      const { env, backend, platform } = driver;
      const timeoutMs = executorTimeoutOf(platform.conf);
      const expired = new Map<string, number>();
      for (const [executorId, executor] of backend.executors) {
        const silentMs = env.network.now - (executor.lastSeenMs ?? Infinity);
        // In local mode there is nobody to kill the executor, so it stays.
        if (silentMs <= timeoutMs || executorId === DRIVER) continue;
        executor.lastSeenMs = null;
        platform.journal.record(env, { type: "expired", silentMs, timeoutMs }, executorId);
        env.took("executorExpired");
        expired.set(executorId, silentMs);
      }
      if (expired.size > 0) env.spawn("killing silent executors", killAndRemove(driver, expired));
      return true;
    },
  },
};

/** Spark's kill-executor-thread. If the request to kill one throws, that executor is never removed. */
function* killAndRemove({ env, backend, platform }: Driver, expired: ReadonlyMap<string, number>): Procedure<void> {
  for (const [executorId, silentMs] of expired) {
    const needsKilling = backend.executors.get(executorId)?.pendingToRemove === false;
    const request = needsKilling ? backend.requestKill([executorId]) : undefined;
    const answer = request && (yield* attempt(request));
    if (answer instanceof RpcFailure) {
      platform.journal.record(env, { type: "expiry-abandoned", reason: answer.message }, executorId);
      continue;
    }
    env.send(refTo(driverEndpoint, env.address), "RemoveExecutor", {
      executorId,
      reason: `Executor heartbeat timed out after ${Math.round(silentMs)} ms`,
      workerHost: null,
      causedByApp: true,
    });
  }
}
