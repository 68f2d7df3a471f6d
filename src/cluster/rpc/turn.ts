/**
 * The order of what is due in one instant. Spark's threads race here, so this is the order that the scheduler's
 * reference pins. Each job settles before the next begins.
 */
export const TURN = { launch: 0, timer: 1, report: 2, memory: 3, revive: 4, review: 5, command: 6 } as const;

export type Turn = (typeof TURN)[keyof typeof TURN];
