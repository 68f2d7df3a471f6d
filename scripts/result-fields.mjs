// The fields of each command's result, from the type checker, so that the reference cannot fall behind the code.
import { join } from "node:path";
import { API } from "typescript/sync";

const SOURCE = join(import.meta.dirname, "result-types.ts");
const PLAIN = { string: "text", true: "boolean", false: "boolean", unknown: "anything" };
const MOST_LITERALS = 12;

class Walker {
  constructor(checker) {
    this.checker = checker;
  }

  /** A branded string or number is the plain one in JSON. */
  membersOf(type) {
    const members = type.isUnionType() ? type.getTypes() : [type];
    const unbranded = (each) => each.getTypes().find((part) => part.isIntrinsicType()) ?? each;
    return members.map((each) => (each.isIntersectionType() ? unbranded(each) : each));
  }

  isList = (type) => this.checker.isArrayType(type) || this.checker.isTupleType(type);

  isRecord = (type) => (type.isObjectType() || type.isIntersectionType()) && !this.isList(type);

  plainName = (type) => {
    if (type.isNumberLiteralType()) return "number";
    const name = type.isTemplateLiteralType() ? "string" : this.checker.typeToString(type);
    return PLAIN[name] ?? name;
  };

  /** What a value that has one of `types` can be. Objects within it are added to `objects`, under their paths. */
  describe(types, path, objects, within) {
    const members = types.flatMap((type) => this.membersOf(type));
    const [lists, records] = [members.filter(this.isList), members.filter(this.isRecord)];
    const literals = members.filter((type) => type.isStringLiteralType()).map(({ value }) => `\`${value}\``);
    const plain = members
      .filter((type) => !this.isList(type) && !this.isRecord(type) && !type.isStringLiteralType())
      .map(this.plainName);
    const words = plain.includes("text") || new Set(literals).size > MOST_LITERALS ? ["text"] : literals;
    const items = lists.flatMap((list) => this.checker.getTypeArguments(list));
    const item = lists.length > 0 && this.describe(items, `${path}[]`, objects, within).join(" or ");
    if (records.length > 0) this.addObject(records, path, objects, within);
    const all = new Set([
      ...words,
      ...(item ? [`list of ${item}`] : []),
      ...(records.length > 0 ? ["object"] : []),
      ...plain,
    ]);
    return [...all].filter((name) => name !== "never").sort((a, b) => Number(a === "null") - Number(b === "null"));
  }

  /** A field that only some of the alternatives have is optional. */
  addObject(records, path, objects, within) {
    if (records.some(({ id }) => within.includes(id))) return;
    const fields = [];
    objects.push({ path, fields });
    const properties = records.flatMap((record) => this.checker.getPropertiesOfType(record));
    for (const name of new Set(properties.map((property) => property.name))) {
      const own = properties.filter((property) => property.name === name);
      const types = own.map((property) => this.checker.getTypeOfSymbol(property));
      const inner = [...within, ...records.map(({ id }) => id)];
      const kinds = this.describe(types, path ? `${path}.${name}` : name, objects, inner);
      const isOptional = own.length < records.length || kinds.includes("undefined");
      const present = kinds.filter((kind) => kind !== "undefined");
      if (present.length > 0) fields.push({ name, isOptional, kinds: present });
    }
  }
}

/** By command, its result's objects: `{ path, fields: [{ name, isOptional, kinds }] }`. The result itself has no path. */
export function resultFields() {
  const api = new API({ cwd: join(import.meta.dirname, "..") });
  try {
    const { checker, program } = api.createSnapshot({ openFiles: [SOURCE] }).getDefaultProjectForFile(SOURCE);
    const [results] = checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(SOURCE)));
    const walker = new Walker(checker);
    const entries = checker.getPropertiesOfType(checker.getTypeOfSymbol(results)).map((command) => {
      const objects = [];
      walker.describe([checker.getTypeOfSymbol(command)], "", objects, []);
      return [command.name, objects.filter(({ fields }) => fields.length > 0)];
    });
    return new Map(entries);
  } finally {
    api.close();
  }
}
