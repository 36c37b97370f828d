import { Destination } from "@ferrymq/commands";
import type { QueueView, TopicView } from "@ferrymq/core";
import type { AdminHost } from "../host.ts";
import type { Slices } from "../slices.ts";
import type { Bean, BeanType, Family, Member } from "./bean.ts";
import { brokerFamilies, standbyFamily } from "./beans/broker.ts";
import { connectorFamilies } from "./beans/connectors.ts";
import { destinationFamily } from "./beans/destinations.ts";
import { PROCESS_FAMILIES } from "./beans/process.ts";
import { subscriberFamily } from "./beans/subscriptions.ts";
import { beansOf } from "./members.ts";
import { hasWildcard, mayMatch, namePart, type ObjectName, unescaped } from "./object-name.ts";
import { once, type Scope } from "./scope.ts";

const KINDS = ["queue", "topic", "temp-queue", "temp-topic"] as const;

/** The beans of one request. */
export class Beans {
  readonly #slices: Slices;
  readonly #families: readonly Family[];
  readonly #scope: Scope | undefined;
  readonly #respeltNames = once(() => this.#findRespelt());

  constructor(host: AdminHost, slices: Slices) {
    const serving = host.serving();
    const brokerKeys = { type: "Broker", brokerName: namePart(host.brokerName) };
    this.#slices = slices;
    if (serving === undefined) {
      this.#families = [standbyFamily(host, brokerKeys), ...PROCESS_FAMILIES];
      return;
    }
    const { core, network } = serving;
    const statistics = once(() => core.statistics());
    const scope: Scope = { host, slices, brokerKeys, core, network, operator: core.operator, statistics };
    this.#scope = scope;
    this.#families = [
      ...brokerFamilies(scope),
      ...KINDS.map((kind) => destinationFamily(scope, kind)),
      ...KINDS.map((kind) => subscriberFamily(scope, kind)),
      ...connectorFamilies(scope),
      ...PROCESS_FAMILIES,
    ];
  }

  get domains(): string[] {
    return [...new Set(this.#families.map(({ domain }) => domain))];
  }

  /** A name with no wildcard may also match several, since an object name spells some characters alike. */
  async *matching(pattern: ObjectName, isOfUse: (type: BeanType) => boolean = () => true): AsyncIterable<Bean> {
    const families = this.#families.filter(
      ({ domain, keys, type }) => mayMatch(pattern, domain, new Map(Object.entries(keys))) && isOfUse(type),
    );
    if (families.length === 0) return;
    const spelling = pattern.keys.get("destinationName");
    if (spelling === undefined || hasWildcard(spelling)) {
      for (const family of families) yield* this.#among(family, family.members(), pattern);
      return;
    }
    for await (const name of this.#namesSpelt(spelling)) {
      for (const family of families) yield* this.#among(family, family.membersOf?.(name) ?? [], pattern);
    }
  }

  #among(family: Family, members: Iterable<Member<unknown>>, pattern: ObjectName): AsyncIterable<Bean> {
    return beansOf(this.#slices, family, members, ({ name }) => mayMatch(pattern, name.domain, name.keys));
  }

  /** The names of destinations that an object name would spell so. The others are searched only if they are asked for. */
  async *#namesSpelt(spelling: string): AsyncIterable<string> {
    const likeliest = unescaped(spelling);
    if (!isDestinationName(likeliest)) return;
    yield likeliest;
    // Only these characters stand in for others, so most names need no search.
    if (!/[_&]/.test(spelling)) return;
    const others = new Set([spelling, ...((await this.#respeltNames()).get(spelling) ?? [])].filter(isDestinationName));
    others.delete(likeliest);
    yield* others;
  }

  /** The names of the destinations that an object name spells otherwise, by that spelling. */
  async #findRespelt(): Promise<Map<string, string[]>> {
    const { operator } = this.#scope as Scope;
    const names = new Map<string, string[]>();
    for (const destinations of [operator.queues(), operator.topics()]) {
      await this.#slices.forEach<QueueView | TopicView>(destinations, ({ name }) => {
        const spelling = namePart(name);
        if (spelling !== name) names.set(spelling, [...(names.get(spelling) ?? []), name]);
      });
    }
    return names;
  }
}

function isDestinationName(text: string): boolean {
  try {
    Destination.named("queue", text);
    return true;
  } catch {
    return false;
  }
}
