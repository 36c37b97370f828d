import type { Destination } from "@ferrymq/commands";
import type { Selector } from "@ferrymq/selector";
import { Edge } from "../routing/edge.ts";
import { type Fact, parseFact } from "../wire/facts.ts";
import { compileInterest } from "../wire/fields.ts";

/** A fact, made ready for use. */
export interface Known<Kind extends Fact["kind"] = Fact["kind"]> {
  readonly brokerId: string;
  readonly json: string;
  readonly fact: Fact & { readonly kind: Kind };
  /** 0 once it is withdrawn. */
  count: number;
  readonly destination: Destination | undefined;
  readonly selector: Selector | undefined;
  readonly edge: Edge | undefined;
}

/** Throws on a fact that could not be used later, so that it fails here, and not in the middle of the core's work. */
export function learn(brokerId: string, json: string): Known {
  const fact = parseFact(json);
  return {
    brokerId,
    json,
    fact,
    count: 0,
    ...("destination" in fact ? compileInterest(fact) : { destination: undefined, selector: undefined }),
    edge: fact.kind === "edge" && fact.to !== undefined ? new Edge(brokerId, fact) : undefined,
  };
}

/** The names under which a fact is filed. Demand is in a trie instead, and only wildcards on queues are also here. */
export function namesOf({ brokerId, destination, fact }: Known): string[] {
  switch (fact.kind) {
    case "queue":
      return destination?.isPattern ? [EVERY_BROKER] : [];
    case "topic":
      return [];
    case "temporary":
      return [fact.destination];
    case "group":
    case "group-ended":
    case "group-member":
      return [fact.key];
    case "client":
    case "leaving":
      return [fact.clientId];
    case "arrived":
      return [fact.handover];
    default:
      return [brokerId, EVERY_BROKER];
  }
}

export const EVERY_BROKER = "";

/** Whether it should outlast a long absence of its broker. */
export function isLasting({ fact }: Known): boolean {
  if (fact.kind === "topic") return fact.durable;
  if (fact.kind === "group") return fact.plan.durable;
  return fact.kind !== "temporary" && fact.kind !== "queue" && fact.kind !== "group-member";
}
