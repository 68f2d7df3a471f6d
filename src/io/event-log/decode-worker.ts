import { on } from "node:events";
import { type MessagePort, parentPort, workerData } from "node:worker_threads";
import { decodeHere } from "./decode.ts";

/** It runs at most this many pieces ahead of the parser, which bounds the memory in between. */
const AHEAD = 8;

const port = parentPort as MessagePort;
const requests = on(port, "message");
const spare: ArrayBuffer[] = [];
let sent = 0;
for (const path of workerData as string[]) {
  for await (const piece of decodeHere(path, spare)) {
    if (++sent > AHEAD) spare.push(...((await requests.next()).value as [ArrayBuffer[]])[0]);
    port.postMessage(piece, "bytes" in piece ? [piece.bytes.buffer as ArrayBuffer] : []);
  }
}
