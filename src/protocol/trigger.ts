/** Timers are saved under these names, so changing one needs a new format. */
export type TimerName =
  | "allocation-review"
  | "app-registration"
  | "container-start"
  | "decommission-check"
  | "failure-expiry"
  | "executor-termination"
  | "expiry-check"
  | "failed-start"
  | "force-kill"
  | "heartbeat"
  | "loss-reason"
  | "migration-round"
  | "recovery-timeout"
  | "resubmit-stages"
  | "revive-offers"
  | "worker-check"
  | "worker-heartbeat"
  | "worker-registration";

/** What set something off. A string is a command, as the user wrote it. */
export type Trigger =
  | string
  | { readonly by: "timer"; readonly timer: TimerName }
  | { readonly by: "loss" | "decommissioning"; readonly executorId: string }
  | { readonly by: "import" | "log" };
