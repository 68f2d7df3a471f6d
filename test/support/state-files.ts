// Takes a state file apart and signs it again, to stand for one that a release with other rules has saved.
import { crc32, inflateRawSync } from "node:zlib";

export function partsOf(file) {
  const indexStart = file.indexOf("\n") + 1;
  let offset = file.indexOf("\n", indexStart) + 1;
  const index = JSON.parse(file.toString("utf8", indexStart, offset));
  const texts = index.chunks.map((length) => {
    const bytes = file.subarray(offset, (offset += Math.abs(length)));
    return String(length > 0 ? inflateRawSync(bytes) : bytes);
  });
  const format = Number(file.toString("latin1", 0, indexStart).split(" ")[2]);
  // A chunk that is put into `packed` is written as it is, in place of its text.
  return { format, index, texts, packed: texts.map(() => undefined) };
}

export function edited(file, change) {
  const parts = partsOf(file);
  change(parts);
  const chunks = parts.texts.map((text, at) => parts.packed[at] ?? { bytes: Buffer.from(text), compressed: false });
  const lengths = chunks.map(({ bytes, compressed }) => (compressed ? bytes.length : -bytes.length));
  const index = JSON.stringify({ ...parts.index, chunks: lengths });
  const body = Buffer.concat([Buffer.from(`${index}\n`), ...chunks.map(({ bytes }) => bytes)]);
  const sum = crc32(body).toString(16).padStart(8, "0");
  return Buffer.concat([Buffer.from(`blockctl state ${parts.format} ${sum}\n`), body]);
}

/** The file with some text of its saved commands replaced. */
export const withCommands = (file, text, replacement) =>
  edited(file, ({ index, texts }) => {
    for (const { script } of index.steps) texts[script] = texts[script].replace(text, replacement);
  });

/** The lines that opening the file runs again. */
export function linesInFlight(file) {
  const { index, texts } = partsOf(file);
  const steps = index.steps.slice(index.steps.findLastIndex(({ after }) => after) + 1);
  return steps.flatMap(({ script }) => texts[script].split("\n"));
}
