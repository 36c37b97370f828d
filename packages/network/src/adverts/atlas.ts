import { type Destination, type Federation, PatternTrie } from "@ferrymq/commands";
import { recordsUnder } from "../records.ts";
import type { Fact } from "../wire/facts.ts";
import type { AdvertUpdate } from "../wire/frames.ts";
import { LinkError } from "../wire/link-error.ts";
import { Advert, type Standing } from "./advert.ts";
import { EVERY_BROKER, isLasting, type Known, learn, namesOf } from "./known.ts";

/**
 * The adverts of every broker in the network, this one included, filed for look-up. The others' are stored, so that a
 * broker which starts alone goes on keeping messages for subscribers elsewhere.
 */
export class Atlas {
  readonly adverts = new Map<string, Advert>();
  /** What has been added, withdrawn or recounted since someone last emptied this. */
  changes: Known[] = [];
  readonly #federation: Federation;
  /** Only facts that count are filed. */
  readonly #byName = new Map<string, Set<Known>>();
  readonly #byPattern = { queue: new PatternTrie<Known>(), topic: new PatternTrie<Known>() };

  constructor(federation: Federation) {
    this.#federation = federation;
    for (const [brokerId, json] of recordsUnder(federation, "advert/")) {
      const advert = this.advertOf(brokerId);
      [advert.version, advert.standing] = JSON.parse(json);
    }
    for (const [name, count] of recordsUnder(federation, "fact/")) {
      const brokerId = name.slice(0, name.indexOf("/"));
      this.#setCount(this.advertOf(brokerId), learn(brokerId, name.slice(brokerId.length + 1)), Number(count));
    }
  }

  advertOf(brokerId: string): Advert {
    const advert = this.adverts.get(brokerId) ?? new Advert(brokerId);
    this.adverts.set(brokerId, advert);
    return advert;
  }

  versions(): [string, number][] {
    return [...this.adverts.values()].map(({ brokerId, version }) => [brokerId, version]);
  }

  find<Kind extends Fact["kind"]>(kind: Kind, name: string = EVERY_BROKER): Known<Kind>[] {
    return [...(this.#byName.get(`${kind} ${name}`) ?? [])] as Known<Kind>[];
  }

  /** The consumers, or subscriptions, whose patterns match the destination. */
  wanting<Kind extends "queue" | "topic">(kind: Kind, destination: Destination): Known<Kind>[] {
    return this.#byPattern[kind].covering(destination.levels) as Known<Kind>[];
  }

  nameOf(brokerId: string): string {
    return this.find("broker", brokerId)[0]?.fact.name ?? brokerId;
  }

  /** Throws, having changed nothing, if the update cannot be used. */
  apply(update: AdvertUpdate): void {
    const { brokerId, from, to } = update;
    const version = this.adverts.get(brokerId)?.version ?? 0;
    if (to <= version) return;
    if (from !== 0 && from !== version) {
      throw new LinkError(`An advert builds on version ${from}, and this broker has ${version}`);
    }
    const facts = this.adverts.get(brokerId)?.facts;
    const counts = new Map<Known, number>(from === 0 ? [...(facts?.values() ?? [])].map((known) => [known, 0]) : []);
    for (const [json, count] of update.facts) counts.set(facts?.get(json) ?? learn(brokerId, json), count);

    const advert = this.advertOf(brokerId);
    // News of a broker shows that it is there.
    this.setStanding(advert, "current");
    for (const [known, count] of counts) {
      if (count === known.count) continue;
      this.#setCount(advert, known, count);
      this.#store(advert, `fact/${brokerId}/${known.json}`, count === 0 ? undefined : String(count));
    }
    advert.version = to;
    advert.lastUpdate = from === 0 ? undefined : update;
    this.#storeHeading(advert);
  }

  setStanding(advert: Advert, standing: Standing): void {
    if (advert.standing === standing) return;
    advert.standing = standing;
    for (const known of advert.facts.values()) this.#file(advert, known);
    this.#storeHeading(advert);
  }

  delete(advert: Advert): void {
    this.setStanding(advert, "forgotten");
    this.adverts.delete(advert.brokerId);
    for (const json of advert.facts.keys()) this.#store(advert, `fact/${advert.brokerId}/${json}`, undefined);
    this.#store(advert, `advert/${advert.brokerId}`, undefined);
  }

  #setCount(advert: Advert, known: Known, count: number): void {
    known.count = count;
    if (count === 0) advert.facts.delete(known.json);
    else advert.facts.set(known.json, known);
    this.#file(advert, known);
  }

  #file({ standing }: Advert, known: Known): void {
    const counts = known.count > 0 && (standing === "current" || (standing === "stale" && isLasting(known)));
    const { fact, destination } = known;
    this.changes.push(known);
    if ((fact.kind === "queue" || fact.kind === "topic") && destination !== undefined) {
      if (counts) this.#byPattern[fact.kind].add(destination.levels, known);
      else this.#byPattern[fact.kind].delete(destination.levels, known);
    }
    for (const name of namesOf(known).map((each) => `${fact.kind} ${each}`)) {
      const filed = this.#byName.get(name) ?? new Set();
      if (counts) filed.add(known);
      else filed.delete(known);
      if (filed.size > 0) this.#byName.set(name, filed);
      else this.#byName.delete(name);
    }
  }

  #storeHeading(advert: Advert): void {
    this.#store(advert, `advert/${advert.brokerId}`, JSON.stringify([advert.version, advert.standing]));
  }

  /** This broker's own advert is made afresh at each start. */
  #store({ brokerId }: Advert, key: string, value: string | undefined): void {
    if (brokerId !== this.#federation.brokerId) this.#federation.setRecord(key, value);
  }
}
