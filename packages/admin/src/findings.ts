import type { Clock, Destination, LinkOnMap, NetworkMap } from "@ferrymq/commands";
import type { Trouble } from "@ferrymq/core";
import type { Finding, Troubles } from "./api/models.ts";
import type { Serving } from "./host.ts";

const SEVERITIES: readonly Finding["severity"][] = ["warning", "info", "ok"];
/** The core's word that nobody here wants the messages. The network may know of somebody, or why it does not. */
const NOBODY_HERE = ["unknown-destination", "no-consumer", "no-subscriber"];
const MAX_LINKS_SHOWN = 10;
/** A survey of a million sessions takes seconds. Its result is kept this many times as long as it took. */
const REST_PER_WORK = 10;

/** What the core and the network say of a destination, as one list with the likeliest cause first. */
export async function findingsFor({ bridges, core, network }: Serving, destination: Destination): Promise<Finding[]> {
  const ofCore = await core.operator.why(destination);
  const ofNetwork = network
    .why(destination)
    .map((finding): Finding => ({ ...finding, severity: finding.code === "remote-consumer" ? "ok" : "warning" }));
  const networkSays = (code: string): boolean => ofNetwork.some((finding) => finding.code === code);
  const isOutdone = ({ code }: Finding): boolean =>
    networkSays(code) || (networkSays("remote-consumer") && code !== "no-consumer" && NOBODY_HERE.includes(code));
  const local = ofCore.filter((finding) => !isOutdone(finding));
  const isNetworkFirst = NOBODY_HERE.includes(local.at(0)?.code ?? "");
  const ofBrokers = isNetworkFirst ? [...ofNetwork, ...local] : [...local, ...ofNetwork];
  return [...(bridges?.why(destination) ?? []), ...ofBrokers].sort(worstFirst);
}

function worstFirst(first: Finding, second: Finding): number {
  return SEVERITIES.indexOf(first.severity) - SEVERITIES.indexOf(second.severity);
}

/** Finds what is wrong in the whole broker. Each survey visits every backlog, so those who ask share one. */
export class Surveys {
  readonly #clock: Clock;
  #last: { readonly core: Serving["core"]; readonly result: Promise<Troubles>; keptUntil: number } | undefined;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  troubles(serving: Serving): Promise<Troubles> {
    const startedAt = this.#clock.monotonic();
    if (this.#last?.core === serving.core && startedAt < this.#last.keptUntil) return this.#last.result;
    const result = survey(serving).finally(() => {
      last.keptUntil = startedAt + (this.#clock.monotonic() - startedAt) * REST_PER_WORK;
    });
    const last = { core: serving.core, result, keptUntil: Infinity };
    this.#last = last;
    return result;
  }
}

async function survey({ core, network }: Serving): Promise<Troubles> {
  const { items, counts } = await core.operator.troubles();
  const map = network.map();
  const ofLinks = map.links.flatMap((link) => explainLink(link, map));
  const all = new Map<string, Troubles["counts"][number]>();
  for (const { code, severity, count } of [...counts, ...ofLinks.map((finding) => ({ ...finding, count: 1 }))]) {
    const key = `${code} ${severity}`;
    all.set(key, { code, severity, count: count + (all.get(key)?.count ?? 0) });
  }
  return {
    items: [...ofLinks.slice(0, MAX_LINKS_SHOWN), ...items.map(troubleJson)].sort(worstFirst),
    counts: [...all.values()],
  };
}

function troubleJson({ backlogId, kind, label, finding }: Trouble): Troubles["items"][number] {
  return {
    ...finding,
    // What is said of a consumer does not name its queue.
    text: kind === "broker" || finding.text.includes(label) ? finding.text : `In ${label}: ${finding.text}`,
    queue: kind === "queue" ? label : undefined,
    subscription: kind === "subscription" ? backlogId : undefined,
  };
}

function explainLink({ from, url, state, lastError, warning }: LinkOnMap, { brokers }: NetworkMap): Finding[] {
  const link = `The link from ${brokers.find(({ id }) => id === from)?.name ?? from} to ${url}`;
  if (state === "down") {
    return [{ code: "link-down", severity: "warning", text: `${link} is down${lastError ? ` (${lastError})` : ""}.` }];
  }
  return warning === undefined ? [] : [{ code: "link-warning", severity: "warning", text: `${link}: ${warning}` }];
}
