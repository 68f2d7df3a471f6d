import { buffer } from "node:stream/consumers";
import { pack } from "tar-stream";

/** A tar of these files, by name. A value of the form `{ linkname }` is a symbolic link. */
export function tarOf(files) {
  const tar = pack();
  for (const [name, content] of Object.entries(files)) {
    if (content.linkname) tar.entry({ name, type: "symlink", ...content });
    else if (name.endsWith("/")) tar.entry({ name, type: "directory" });
    else tar.entry({ name }, content);
  }
  tar.finalize();
  return buffer(tar);
}
