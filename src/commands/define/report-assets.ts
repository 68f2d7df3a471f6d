import { createRequire } from "node:module";
import type { Assets } from "../../views/report/page.ts";

/** The build makes them from views/report/browser. They stay out of the program, so that no other command loads them. */
export const reportAssets = (): Assets => createRequire(import.meta.url)("#report-assets") as Assets;
