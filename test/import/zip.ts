import { gzipSync } from "node:zlib";

function fields(...sized) {
  const bytes = Buffer.alloc(sized.reduce((sum, [size]) => sum + size, 0));
  sized.reduce((at, [size, value]) => bytes.writeUIntLE(value, at, size), 0);
  return bytes;
}

/** A zip of these files, by name. They are stored as they are, so that a test can damage one. */
export function zipOf(files) {
  const [entries, directory] = [[], []];
  for (const [path, content] of Object.entries(files)) {
    const [name, data] = [Buffer.from(path), Buffer.from(content)];
    const crc = gzipSync(data).subarray(-8).readUInt32LE();
    const common = fields([2, 20], [4, 0], [4, 0], [4, crc], [4, data.length], [4, data.length], [4, name.length]);
    const offset = Buffer.concat(entries).length;
    directory.push(fields([4, 0x02014b50], [2, 20]), common, fields([6, 0], [4, 0], [4, offset]), name);
    entries.push(fields([4, 0x04034b50]), common, name, data);
  }
  const [body, index, count] = [Buffer.concat(entries), Buffer.concat(directory), Object.keys(files).length];
  const end = fields([4, 0x06054b50], [4, 0], [2, count], [2, count], [4, index.length], [4, body.length], [2, 0]);
  return Buffer.concat([body, index, end]);
}
