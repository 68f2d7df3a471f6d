// Drives the built program in a pseudo-terminal.
import { closeSync, constants, openSync } from "node:fs";
import { stripVTControlCharacters } from "node:util";
import { spawn } from "@lydell/node-pty";
import xterm from "@xterm/headless";
import { expect, onTestFinished, vi } from "vitest";
import { PROGRAM } from "./cli.ts";

export const [CTRL_G, CTRL_R, DOWN] = ["\x07", "\x12", "\x1b[B"];
export const [CTRL_C, CTRL_D, TAB, ENTER, UP] = ["\x03", "\x04", "\t", "\r", "\x1b[A"];

export function terminal(space, args = [], { cols = 120, rows = 40, env = {} } = {}) {
  const pty = spawn(process.execPath, [PROGRAM, ...args], {
    cwd: space.dir,
    env: { ...space.env, ...env },
    name: env.TERM ?? "xterm-256color",
    cols,
    rows,
  });
  // Once a terminal's other end has closed, node-pty drops what it has not yet read.
  const otherEnd = openSync(pty.ptsName, constants.O_RDWR | constants.O_NOCTTY);
  let raw = "";
  let read = 0;
  let running = true;
  const emulator = new xterm.Terminal({ cols, rows, allowProposedApi: true });
  pty.onData((data) => {
    raw += data;
    emulator.write(data);
  });
  const exited = new Promise((resolve) =>
    pty.onExit(({ exitCode, signal }) => {
      running = false;
      // As a shell reports it.
      resolve(signal ? 128 + signal : exitCode);
    }),
  );
  onTestFinished(async () => {
    if (running) pty.kill("SIGKILL");
    await exited;
    closeSync(otherEnd);
  });
  const text = () => stripVTControlCharacters(raw).replaceAll("\r", "");

  /** Waits for `wanted` in what has not been read yet, and returns all up to its end. */
  async function see(wanted) {
    await vi.waitFor(() => expect(text().slice(read)).toContain(wanted), { timeout: 60_000, interval: 10 });
    const from = read;
    read = text().indexOf(wanted, from) + wanted.length;
    return text().slice(from, read);
  }

  /** What a user sees now, without what has scrolled off. */
  function visible() {
    const { active } = emulator.buffer;
    const row = (_, at) => active.getLine(active.baseY + at).translateToString(true);
    return Array.from({ length: rows }, row).join("\n").trimEnd();
  }

  /** Waits until the screen matches, and returns it. */
  async function shows(wanted) {
    await vi.waitFor(() => expect(visible()).toMatch(wanted), { timeout: 30_000, interval: 10 });
    return visible();
  }

  /** Runs a line, and returns the screen at the next prompt. */
  async function screenAfter(line) {
    await enter(line);
    await new Promise((resolve) => emulator.write("", resolve));
    return visible();
  }

  const prompt = () => see("blockctl> ");

  /** Presses Enter, and returns what is printed up to the next prompt. */
  async function enter(line = "") {
    pty.write(`${line}${ENTER}`);
    await see("\n");
    return prompt();
  }

  return { see, shows, screenAfter, prompt, enter, exited, text, raw: () => raw, type: (keys) => pty.write(keys) };
}

/** A terminal that waits at the first prompt. */
export async function repl(space, args = [], options = {}) {
  const opened = terminal(space, args, options);
  await opened.prompt();
  return opened;
}
