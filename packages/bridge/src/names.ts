import { ALL_LEVELS, Destination, encodeContent, type Level, type Message } from "@ferrymq/commands";
import type { BridgeRouteConfig } from "@ferrymq/config";

const MAX_REMEMBERED_CHARACTERS = 1024 * 1024;

/** The name that `to` has for one that `from` covers: each wildcard of `to` gets the levels that its twin matched. */
export function translate(name: Destination, from: Destination, to: Destination): Destination {
  if (!to.isPattern) return to;
  if (from.key === to.key) return name;
  const matches = from.levels.flatMap((level, index): Level[][] => {
    if (typeof level === "string") return [];
    return [name.levels.slice(index, level === ALL_LEVELS ? undefined : index + 1)];
  });
  const levels = to.levels.flatMap((level) => (typeof level === "string" ? [level] : (matches.shift() ?? [])));
  return new Destination(to.kind, levels);
}

/** Gives the messages of one direction the names that they have on the other side. */
export class Renamer {
  readonly #from: "local" | "remote";
  readonly #to: "local" | "remote";
  /** The routes of the opposite direction that change a name. A reply comes back by one of them. */
  readonly #replyRoutes: readonly BridgeRouteConfig[];
  readonly #known = new Map<BridgeRouteConfig, Map<string, Destination>>();
  #knownCharacters = 0;

  constructor(routes: readonly BridgeRouteConfig[], direction: "out" | "in") {
    [this.#from, this.#to] = direction === "out" ? ["local", "remote"] : ["remote", "local"];
    this.#replyRoutes = routes.filter(
      ({ direction: own, local, remote }) =>
        own !== direction && local.key !== remote.key && local.isPattern === remote.isPattern,
    );
  }

  /** Throws if the new name would be too long, or the message's headers are malformed. */
  rename(message: Message, route: BridgeRouteConfig): Message {
    const destination = this.#nameFor(message.destination, route);
    const renamed = destination.key === message.destination.key ? message : message.with({ destination });
    return this.#replyRoutes.length === 0 ? renamed : this.#withReplyAddress(renamed);
  }

  #withReplyAddress(message: Message): Message {
    const { headers } = message;
    const { replyTo } = headers;
    const route = replyTo && this.#replyRoutes.find((each) => each[this.#from].covers(replyTo));
    if (replyTo === undefined || route === undefined) return message;
    return message.with(encodeContent({ ...headers, replyTo: this.#nameFor(replyTo, route) }, message.readBody()));
  }

  #nameFor(name: Destination, route: BridgeRouteConfig): Destination {
    const known = this.#known.get(route)?.get(name.key);
    if (known !== undefined) return known;
    if (this.#knownCharacters > MAX_REMEMBERED_CHARACTERS) {
      this.#known.clear();
      this.#knownCharacters = 0;
    }
    const translated = translate(name, route[this.#from], route[this.#to]);
    this.#known.set(route, (this.#known.get(route) ?? new Map()).set(name.key, translated));
    this.#knownCharacters += name.key.length;
    return translated;
  }
}

/** Names a route's durable subscription, here or on the far side. It is stored. */
export function subscriptionName(source: Destination, selector: string | undefined): string {
  return selector === undefined ? source.name : `${source.name} where ${selector}`;
}
