import { type Addressed, type Destination, type Filter, RefusalError } from "@ferrymq/commands";
import { type Access, type Actor, THE_BROKER } from "./access.ts";
import type { Route } from "./destination.ts";
import type { Destinations } from "./destinations.ts";
import { checkSendable, isReserved, isStateReport } from "./reserved-names.ts";
import type { Router } from "./router.ts";
import type { Unrouted } from "./stages.ts";

const MAY_REFUSE = { mayRefuse: true };
const BROKER_AS_SENDER: Actor = { principal: THE_BROKER, clientId: undefined, grants: undefined };

/** From the names that a client gives to destinations and routes: who may use a name, and what using it makes. */
export class Addressing {
  readonly #access: Access;
  readonly #destinations: Destinations;
  readonly #router: Router;

  constructor(access: Access, destinations: Destinations, router: Router) {
    this.#access = access;
    this.#destinations = destinations;
    this.#router = router;
  }

  checkWritable(actor: Actor, name: Destination): void {
    checkSendable(name);
    this.#access.require(actor, "write", name);
    this.#checkUsable(actor, name);
  }

  checkMaySend(actor: Actor, sent: Addressed): void {
    if (isStateReport(actor, sent)) return;
    for (const name of namesOf(sent)) this.checkWritable(actor, name);
  }

  /** Checks that the connection may consume from the destination, or from what it can of the pattern. */
  checkReadable(connection: Actor & { readonly id: string }, { destination: name, passive }: Filter): void {
    this.#access.require(connection, "read", name);
    if (name.isPattern || (passive && name.kind === "topic")) return;
    this.#checkUsable(connection, name);
    if (name.isTemporary && this.#destinations.find(name)?.owner !== connection) {
      throw this.#access.refusal(connection, `cannot consume from ${name.key}, which belongs to another connection`);
    }
  }

  /** A change of permissions starts a new generation of routes, so the answer may be kept for as long as it is current. */
  routeForOne(sender: Actor, name: Destination): Route {
    this.checkWritable(sender, name);
    return this.#router.routeTo(this.#destinations.open(name), MAY_REFUSE);
  }

  /** A list is refused whole if any part is. */
  routeForSender(sender: Actor, names: readonly Destination[]): Route {
    for (const name of names) this.checkWritable(sender, name);
    const named = names.map((name) => this.#destinations.open(name));
    return this.#router.routeToAll(named, MAY_REFUSE);
  }

  /** Names that the broker has put in place of the sender's need no permission, though the limits hold. */
  routeForSent(sender: Actor, sent: Unrouted): Route {
    const names = namesOf(sent);
    if (isStateReport(sender, sent)) return this.routeForAccepted(names);
    return this.routeForSender(sent.isRedirected ? BROKER_AS_SENDER : sender, names);
  }

  /** Leaves out the temporary destinations that have gone. */
  routeForAccepted(names: readonly Destination[]): Route {
    const remaining = names.filter((name) => !name.isTemporary || this.#destinations.find(name) !== undefined);
    return this.#router.routeToAll(remaining.map((name) => this.#destinations.open(name)));
  }

  /** Throws unless the destination exists, or this actor may make it by using it. */
  #checkUsable(actor: Actor, name: Destination): void {
    if (this.#destinations.find(name) !== undefined || isReserved(name)) return;
    if (name.isTemporary) {
      throw new RefusalError(
        "not-found",
        `The temporary destination ${name.key} does not exist, or its owner has left`,
      );
    }
    // A topic holds nothing, and the broker forgets idle ones, so whether it exists must make no difference to its users.
    if (name.isQueue) this.#access.require(actor, "admin", name);
    this.#destinations.checkRoomFor(name);
  }
}

export function namesOf({ alsoTo = [], message }: Addressed): Destination[] {
  return [message.destination, ...alsoTo];
}
