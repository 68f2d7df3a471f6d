// Every command's result as one type, for result-fields.mjs to walk.
import type { CommandName, ResultOf } from "../src/session/library.ts";

export declare const results: { [Name in CommandName]: ResultOf<Name> };
