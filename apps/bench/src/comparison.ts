// Before and after a change. The builds take turns, so that a machine whose speed drifts slows both alike.
import { METRICS, type MetricName } from "./figures.ts";
import { cell, type Result, table } from "./report.ts";
import { median } from "./statistics.ts";

type Build = "baseline" | "current";

interface BuildResult extends Result {
  readonly build: Build;
}

/** Each build goes first in every other pair. */
export async function alternate(pairs: number, attempt: (build: Build) => Promise<Result>): Promise<BuildResult[]> {
  const results: BuildResult[] = [];
  for (let pair = 0; pair < pairs; pair++) {
    const order: Build[] = pair % 2 === 0 ? ["baseline", "current"] : ["current", "baseline"];
    for (const build of order) results.push({ ...(await attempt(build)), build });
  }
  return results;
}

/** Each figure's median for both builds, the median of the pairs' ratios, and every pair's ratio. */
export function comparisonTable(results: readonly BuildResult[]): string {
  const failures = results.flatMap(({ build, error }) => (error ? `The ${build} build failed: ${error}` : []));
  if (failures.length > 0) return failures.join("\n\n");

  const valuesOf = (wanted: Build, metric: MetricName): number[] =>
    results.filter(({ build }) => build === wanted).map(({ figures }) => figures?.[metric] ?? Number.NaN);
  const ratioText = (ratio: number): string => cell(ratio, () => ratio.toFixed(3));
  const rows = [["Measure", "Baseline", "This build", "Ratio", "In each pair"]];
  for (const metric of Object.keys(results[0].figures ?? {}) as MetricName[]) {
    const { heading, format } = METRICS[metric];
    const before = valuesOf("baseline", metric);
    const after = valuesOf("current", metric);
    const ratios = after.map((value, pair) => value / before[pair]);
    const medians = [cell(median(before), format), cell(median(after), format), ratioText(median(ratios))];
    rows.push([heading, ...medians, ratios.map(ratioText).join(" ")]);
  }
  return table(rows, 1);
}
