import { refTo } from "../../protocol/message.ts";
import { driverEndpoint, heartbeatReceiver } from "../../protocol/messages/scheduler.ts";
import { blockManagerMasterHeartbeat } from "../../protocol/messages/storage.ts";
import { executorTimeoutOf } from "../../protocol/settings.ts";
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
  onStart: ({ env, platform }) => env.setTimer("expiry-check", platform.conf.expiryCheckMs),
  receive: {
    Heartbeat({ env, backend }, body) {
      const executor = backend.executors.get(body.executorId);
      if (executor === undefined || executor.lastSeenMs === null) return UNKNOWN;
      executor.lastSeenMs = env.network.now;
      return env
        .ask(refTo(blockManagerMasterHeartbeat, env.address), "BlockManagerHeartbeat", {
          blockManagerId: body.blockManagerId,
        })
        .map(responseFor);
    },
    ExpireDeadHosts({ env, backend, platform }) {
      const timeoutMs = executorTimeoutOf(platform.conf);
      for (const [executorId, executor] of backend.executors) {
        const silentMs = env.network.now - (executor.lastSeenMs ?? Infinity);
        if (silentMs <= timeoutMs) continue;
        executor.lastSeenMs = null;
        platform.journal.record(env, { type: "expired", silentMs, timeoutMs }, executorId);
        backend.requestKill([executorId]);
        env.send(refTo(driverEndpoint, env.address), "RemoveExecutor", {
          executorId,
          reason: `Executor heartbeat timed out after ${Math.round(silentMs)} ms`,
          workerHost: null,
          causedByApp: true,
        });
      }
      return true;
    },
  },
};
