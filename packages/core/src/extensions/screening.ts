import { type Destination, type Details, type Message, NO_DETAILS, type Screen, type Send } from "@ferrymq/commands";
import { ClientConnection } from "../clients/connection.ts";
import type { Actor } from "../routing/access.ts";
import { type Addressing, namesOf } from "../routing/addressing.ts";
import type { RouteGeneration } from "../routing/route-generation.ts";
import type { Rewrite, Stages, Unrouted } from "../routing/stages.ts";

/** A stamp is stored with each message and counts against no limit. A cut id could pass for another, so it is left out. */
const MAX_STAMPED_CLIENT_ID_LENGTH = 256;

/** Shows clients' messages to the program's `Screen`, and notes on them who sent them. */
export class Screening {
  readonly #addressing: Addressing;
  readonly #generation: RouteGeneration;
  readonly #setScreenStep: (step: Rewrite | undefined) => void;
  readonly #setStampStep: (step: Rewrite | undefined) => void;
  /** Most messages have no other details, and those of one sender then share an object. */
  readonly #stamps = new WeakMap<Actor, Details>();

  constructor(addressing: Addressing, generation: RouteGeneration, stages: Stages) {
    this.#addressing = addressing;
    this.#generation = generation;
    this.#setScreenStep = stages.rewrite.addPlace();
    this.#setStampStep = stages.rewrite.addPlace();
  }

  configure({ screen, stampsSender }: { readonly screen?: Screen; readonly stampsSender?: boolean }): void {
    this.#setScreenStep(screen && ((sent, sender, send) => this.#screen(screen, sent, sender, send)));
    this.#setStampStep(stampsSender ? (sent, sender) => this.#stamp(sent, sender) : undefined);
  }

  #screen(screen: Screen, sent: Unrouted, sender: Actor, send: Send | undefined): Unrouted | undefined {
    if (isInternal(sender)) return undefined;
    const { alsoTo, message } = sent;
    if (alsoTo !== undefined || !this.#hasRouteTo(sender, message.destination))
      this.#addressing.checkMaySend(sender, sent);
    const replacement = screen(message, sender, alsoTo, send === undefined);
    if (replacement === undefined || String(namesOf(replacement)) === String(namesOf(sent))) return replacement;
    return { message: replacement.message, alsoTo: replacement.alsoTo, isRedirected: true };
  }

  /** A current route means that the permission was checked. */
  #hasRouteTo(sender: Actor, destination: Destination): boolean {
    if (!(sender instanceof ClientConnection) || sender.lastDestination !== destination) return false;
    return sender.lastRoute?.generation === this.#generation.current;
  }

  /** In place, as the sequence is: a copy of the message and its command would cost more than all the rest of its way. */
  #stamp({ message }: Unrouted, sender: Actor): undefined {
    if (!isInternal(sender)) message.details = this.#detailsOf(message, sender);
  }

  #detailsOf({ details }: Message, sender: Actor): Details {
    let stamp = this.#stamps.get(sender);
    if (stamp === undefined) {
      const { principal } = sender;
      const clientId = (sender.clientId?.length ?? 0) > MAX_STAMPED_CLIENT_ID_LENGTH ? undefined : sender.clientId;
      stamp = { sender: { user: principal.anonymous ? undefined : principal.name, clientId } };
      this.#stamps.set(sender, stamp);
    }
    return details === NO_DETAILS ? stamp : { ...details, sender: stamp.sender };
  }
}

function isInternal(sender: Actor): boolean {
  return sender instanceof ClientConnection && sender.isInternal;
}
