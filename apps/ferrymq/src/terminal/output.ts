import { formatCount, harmless, harmlessJson } from "./text.ts";

const BAR_WIDTH = 30;
const REDRAW_MS = 100;
const CLEAR_LINE = "\r\x1b[K";

/** Numbers are set to the right. */
export type Cell = string | number | undefined;

export function printLine(text: string): void {
  console.log(harmless(text));
}

/** For a person, and not for whatever reads the output. */
export function printNote(text: string): void {
  console.error(harmless(text));
}

export function printJson(value: unknown): void {
  console.log(harmlessJson(value, 2));
}

export function printTable<Item>(
  items: readonly Item[],
  columns: Readonly<Record<string, (item: Item) => Cell>>,
): void {
  const readers = Object.values(columns);
  printRows([Object.keys(columns), ...items.map((item) => readers.map((read) => read(item)))]);
}

export function printRows(rows: readonly (readonly Cell[])[]): void {
  const texts = rows.map((row) =>
    row.map((cell) => (typeof cell === "number" ? formatCount(cell) : harmless(cell ?? "-"))),
  );
  const layout = texts[0].map((_, column) => ({
    width: texts.reduce((widest, row) => Math.max(widest, row[column].length), 0),
    isNumeric: typeof rows.at(-1)?.[column] === "number",
  }));
  const lines = texts.map((row) => {
    const cells = layout.map(({ width, isNumeric }, column) => row[column][isNumeric ? "padStart" : "padEnd"](width));
    return cells.join("  ").trimEnd();
  });
  console.log(lines.join("\n"));
}

export type ShowProgress = (done: number, total: number) => void;

/** While `work` runs, it may draw a bar on standard error, if that is a terminal. The bar leaves nothing behind. */
export async function withProgress<Result>(
  label: string,
  work: (show: ShowProgress) => Promise<Result>,
): Promise<Result> {
  let drawnAt = -Infinity;
  try {
    return await work((done, total) => {
      if (!process.stderr.isTTY || performance.now() - drawnAt < REDRAW_MS) return;
      drawnAt = performance.now();
      const share = total > 0 ? Math.min(1, done / total) : 1;
      const bar = "#".repeat(Math.round(share * BAR_WIDTH)).padEnd(BAR_WIDTH, ".");
      process.stderr.write(`${CLEAR_LINE}${label} [${bar}] ${Math.floor(share * 100)}%  ${formatCount(done)}`);
    });
  } finally {
    if (drawnAt !== -Infinity) process.stderr.write(CLEAR_LINE);
  }
}
