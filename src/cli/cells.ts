// How a terminal writes the cells of a table.
import { type Cell, type Change, cellText, type Table } from "../views/output.ts";

const METER_CELLS = 10;
const LABEL_WIDTH = 8;
const BAR_CELLS = 16;

const MARKS: Record<Change, string> = { added: "+", removed: "-", changed: "~" };

/** The first `shown` cells of one column. Figures beside a meter line up over the whole column. */
export function terminalCells({ rows }: Table, column: number, shown: number): string[] {
  let figureWidth = 0;
  for (const row of rows) {
    const cell = row[column];
    if (typeof cell === "object" && cell !== null && "used" in cell)
      figureWidth = Math.max(figureWidth, cellText(cell).length);
  }
  return rows.slice(0, shown).map((row) => terminalCell(row[column] ?? null, figureWidth));
}

function terminalCell(cell: Cell, figureWidth: number): string {
  if (typeof cell !== "object" || cell === null) return cellText(cell);
  if ("used" in cell) return `${meter(cell.used ?? 0, cell.of)} ${cellText(cell).padStart(figureWidth)}`;
  if ("change" in cell) return `${cell.change === null ? " " : MARKS[cell.change]} ${cell.name}`;
  if ("count" in cell) {
    const bar = "█".repeat(Math.ceil((cell.count / cell.most) * BAR_CELLS));
    return `${cellText(cell).padStart(cell.label ? LABEL_WIDTH : String(cell.most).length)} ${bar}`;
  }
  return cellText(cell);
}

/** What a step did to the subject of a row. */
export function changeOf([first]: readonly Cell[]): Change | null {
  return typeof first === "object" && first !== null && "change" in first ? first.change : null;
}

/** Each cell fills in eighths. */
function meter(used: number, of: number): string {
  const share = of === 0 ? 0 : Math.max(0, Math.min(1, used / of));
  const eighths = Math.round(share * (8 * METER_CELLS));
  const part = eighths % 8 === 0 ? "" : "▏▎▍▌▋▊▉".charAt((eighths % 8) - 1);
  return ("█".repeat(Math.floor(eighths / 8)) + part).padEnd(METER_CELLS, "·");
}
