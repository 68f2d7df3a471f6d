export const HEARTBEAT_FAILURE = 56;
export const REREGISTRATION_FAILED = 58;
export const KILLED = 137;
export const TERMINATED = 143;

/** Spark does not hold these exits against the tasks that were running. */
export const INFRASTRUCTURE_EXIT_CODES = [HEARTBEAT_FAILURE, REREGISTRATION_FAILED];
