import { createRequire } from "node:module";
import { dirname, join } from "node:path";

const PACKAGE = "fs-native-extensions";

interface Binding {
  waitForLockSync(fd: number, offset: number, length: number, exclusive: boolean): void;
}

/**
 * Takes the operating system's lock on a whole file, until it is closed. The package's own search for its binary would
 * take a fifth of a shell command's time; its version is pinned, so the place is known.
 */
export function waitForLock(fd: number): void {
  const require = createRequire(import.meta.url);
  const binary = join(
    dirname(require.resolve(PACKAGE)),
    "prebuilds",
    `${process.platform}-${process.arch}`,
    `${PACKAGE}.node`,
  );
  (require(binary) as Binding).waitForLockSync(fd, 0, 0, true);
}
