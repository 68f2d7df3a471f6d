// Times keystrokes in a pseudo-terminal, from the key to the text that answers it.
import { spawn } from "@lydell/node-pty";
import { DIR, ENV, PROGRAM } from "./measure.mjs";

export const PROMPT = "blockctl>";

export async function openRepl(state) {
  const pty = spawn(process.execPath, [PROGRAM, "--state", state], { cwd: DIR, env: ENV, cols: 160, rows: 50 });
  const press = (keys, answer = PROMPT) =>
    new Promise((resolve, reject) => {
      const began = performance.now();
      let seen = "";
      const listener = pty.onData((data) => {
        seen += data;
        if (!seen.includes(answer)) return;
        listener.dispose();
        if (seen.includes("error")) reject(new Error(seen));
        else resolve(performance.now() - began);
      });
      pty.write(keys);
    });
  await press("");
  return { press, close: () => pty.kill() };
}
