// Spark names what has no name after its class or its call site, and a script has neither.

import type { RddInfo, StageInfo } from "../../protocol/listener.ts";

export const rddNameOf = ({ id, name }: Pick<RddInfo, "id" | "name">): string => name || `RDD ${id}`;

export const stageNameOf = ({ name, rddInfos: [top] }: StageInfo): string => name ?? (top ? rddNameOf(top) : "");

/** Spark lists an RDD only once a stage has it. This one has no tasks, and stands for `put-block`. */
export const PUT_STAGE = { stageId: 2 ** 31 - 1, name: "blocks put by hand" };
