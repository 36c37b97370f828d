import type { Operator, Statistics } from "@ferrymq/core";
import type { AdminHost, Serving } from "../host.ts";
import type { Slices } from "../slices.ts";

/** What the beans of one request share, on a broker that serves clients. */
export interface Scope extends Pick<Serving, "core" | "network"> {
  readonly host: AdminHost;
  readonly operator: Operator;
  readonly slices: Slices;
  /** The keys that the names of all the broker's beans begin with. */
  readonly brokerKeys: Readonly<Record<string, string>>;
  statistics(): Statistics;
}

export async function sumOf<Item>(
  { slices }: Scope,
  items: Iterable<Item>,
  amountOf: (item: Item) => number,
): Promise<number> {
  let sum = 0;
  await slices.forEach(items, (item) => {
    sum += amountOf(item);
  });
  return sum;
}

export function once<Result>(make: () => Result): () => Result {
  let result: Result | undefined;
  return () => {
    result ??= make();
    return result;
  };
}
