// The shape of a snapshot: each path with its types, and the names that serve as keys.

/** Fields whose value says what kind of thing its object is. */
const TAGS = ["type", "how", "kind", "by", "step", "why"];
const isName = (value) => typeof value === "string" && /^[a-zA-Z-]+$/.test(value);

/** A command's result is kept as it was printed, and nothing is built from it. */
const OPAQUE = /\.finished\[\]\.result$/;

export function addShapeOf({ core, sections }, lines = new Set()) {
  const visit = (value, path, inList = false) => {
    if (OPAQUE.test(path)) return;
    if (value === null || typeof value !== "object") lines.add(`${path} ${value === null ? "null" : typeof value}`);
    else if (Array.isArray(value)) {
      // A list within a list is a row, whose positions each have a meaning.
      for (const [at, item] of value.entries()) visit(item, `${path}[${inList ? at : ""}]`, true);
    } else if (value.$ === "section")
      visit(JSON.parse(sections[value.index].text), `<${value.kind === "plain" ? path : value.kind}>`);
    else if (value.$ === "infinity") lines.add(`${path} number`);
    else if (value.$ !== undefined) {
      visit(value.keys ?? [], `${path}<key>`);
      visit(value.values, `${path}<${value.$}>`);
    } else {
      const tag = path.endsWith(".timers[]") ? "name" : TAGS.find((field) => isName(value[field]));
      const own = tag ? `${path}(${value[tag]})` : path;
      lines.add(`${own} {${Object.keys(value).sort().join()}}`);
      for (const [field, item] of Object.entries(value)) if (field !== tag) visit(item, `${own}.${field}`);
    }
  };
  visit(JSON.parse(core.text), "");
  return lines;
}
