import { Destination } from "@ferrymq/commands";
import type { QueueView, TopicView } from "@ferrymq/core";
import type { AdminHost } from "../host.ts";
import type { Slices } from "../slices.ts";
import { ACTIVEMQ_DOMAIN, type Bean, type BeanType, type Family, type Member } from "./bean.ts";
import { brokerFamilies, standbyFamily } from "./beans/broker.ts";
import { connectorFamilies } from "./beans/connectors.ts";
import { destinationFamilies } from "./beans/destinations.ts";
import { PROCESS_FAMILIES } from "./beans/process.ts";
import { subscriptionFamilies } from "./beans/subscriptions.ts";
import { LazyArray } from "./lazy-json.ts";
import { canonical, hasWildcard, mayMatch, namePart, type ObjectName, unescaped } from "./object-name.ts";
import { once, type Scope } from "./scope.ts";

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
    const scope: Scope = {
      ...{ host, slices, brokerKeys, core: serving.core, network: serving.network, operator: serving.core.operator },
      statistics: once(() => serving.core.statistics()),
      namesOf: (keys, isWanted) => new LazyArray(this.#namesOf({ ...brokerKeys, ...keys }, isWanted)),
    };
    this.#scope = scope;
    this.#families = [brokerFamilies, destinationFamilies, subscriptionFamilies, connectorFamilies]
      .flatMap((familiesIn) => familiesIn(scope))
      .concat(PROCESS_FAMILIES);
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

  async *#among(family: Family, members: Iterable<Member<unknown>>, pattern: ObjectName): AsyncIterable<Bean> {
    const { domain, type } = family;
    const familyKeys = Object.keys(family.keys);
    for (const member of members) {
      if (member !== undefined) {
        const [ownKeys, subject] = member;
        const keys = new Map(familyKeys.map((key) => [key, family.keys[key] ?? namePart(ownKeys[key])]));
        if (mayMatch(pattern, domain, keys)) yield { name: { domain, keys, isOpen: false }, type, subject };
      }
      if (this.#slices.step()) await this.#slices.next();
    }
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

  async *#namesOf(keys: Record<string, string>, isWanted?: (subject: never) => boolean): AsyncIterable<object> {
    const pattern = { domain: ACTIVEMQ_DOMAIN, keys: new Map(Object.entries(keys)), isOpen: false };
    for await (const { name, subject } of this.matching(pattern)) {
      if (isWanted?.(subject as never) ?? true) yield { objectName: canonical(name) };
    }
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
