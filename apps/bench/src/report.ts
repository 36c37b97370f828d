// The report is Markdown, padded so that it also reads well in a terminal.
import type { BrokerName } from "./brokers/broker.ts";
import { type Figures, METRICS, type MetricName, threeDigits } from "./figures.ts";
import type { Lookup, Scenario } from "./scenarios/scenario.ts";

export interface Result {
  readonly scenario: string;
  readonly broker: BrokerName;
  readonly figures?: Figures;
  readonly error?: string;
}

export function table(rows: string[][], textColumns: number): string {
  const widths = rows[0].map((_, column) => Math.max(3, ...rows.map((row) => row[column].length)));
  const pad = (cell: string, column: number): string =>
    column < textColumns ? cell.padEnd(widths[column]) : cell.padStart(widths[column]);
  const rule = widths.map((width, column) => "-".repeat(width - 1) + (column < textColumns ? "-" : ":"));
  return [rows[0], rule, ...rows.slice(1)].map((row) => `| ${row.map(pad).join(" | ")} |`).join("\n");
}

export function cell(value: number | undefined, format: (value: number) => string): string {
  return value === undefined || Number.isNaN(value) ? "" : format(value);
}

export function scenarioTable(results: readonly Result[]): string {
  const failures = results.flatMap(({ broker, error }) => (error === undefined ? [] : `${broker} failed: ${error}`));
  const measured = results.flatMap(({ broker, figures }) => (figures === undefined ? [] : { broker, figures }));
  if (measured.length === 0) return failures.join("\n");

  const metrics = Object.keys(measured[0].figures) as MetricName[];
  const rows = [["Broker", ...metrics.map((metric) => METRICS[metric].heading)]];
  for (const { broker, figures } of measured) {
    rows.push([broker, ...metrics.map((metric) => cell(figures[metric], METRICS[metric].format))]);
  }
  const ownRate = measured.find(({ broker }) => broker === "ferrymq")?.figures.rate;
  if (ownRate !== undefined && measured.length > 1) {
    const ratios = measured.map(({ figures }) => cell(ownRate / (figures.rate ?? Number.NaN), threeDigits));
    for (const [index, ratio] of ["FerryMQ ÷ it", ...ratios].entries()) rows[index].splice(2, 0, ratio);
  }
  return [table(rows, 1), ...failures].join("\n\n");
}

export function targetTable(scenarios: readonly Scenario[], results: readonly Result[]): string {
  const rows = [["Scenario", "Measure", "Target", "Verdict", "Measured"]];
  for (const { name, targets } of scenarios) {
    const lookup: Lookup = (metric, broker = "ferrymq", scenario = name) =>
      results.find((result) => result.scenario === scenario && result.broker === broker)?.figures?.[metric] ??
      Number.NaN;
    for (const { what, bound, limit, value } of targets) {
      const measured = value(lookup);
      const isMet = bound === "at least" ? measured >= limit : measured <= limit;
      const verdict = isMet ? "met" : "MISSED";
      rows.push([
        name,
        what,
        `${bound} ${limit}`,
        cell(measured, () => verdict) || "not run",
        cell(measured, threeDigits),
      ]);
    }
  }
  return table(rows, 4);
}
