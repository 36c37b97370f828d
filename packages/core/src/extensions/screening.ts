import { type Details, type Message, NO_DETAILS, type Screen, type Send } from "@ferrymq/commands";
import { ClientConnection } from "../clients/connection.ts";
import type { Actor } from "../routing/access.ts";
import type { Addressing } from "../routing/addressing.ts";
import { namesOf } from "../routing/pipeline.ts";
import type { Rewrite, Stages, Unrouted } from "../routing/stages.ts";

/** Shows clients' messages to the program's `Screen`, and notes on them who sent them. */
export class Screening {
  readonly #addressing: Addressing;
  readonly #setScreenStep: (step: Rewrite | undefined) => void;
  readonly #setStampStep: (step: Rewrite | undefined) => void;
  /** Most messages have no other details, and those of one sender then share an object. */
  readonly #stamps = new WeakMap<Actor, Details>();

  constructor(addressing: Addressing, stages: Stages) {
    this.#addressing = addressing;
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
    this.#addressing.checkWritable(sender, message.destination);
    for (const name of alsoTo ?? []) this.#addressing.checkWritable(sender, name);
    const replacement = screen(message, sender, alsoTo, send === undefined);
    if (replacement === undefined || String(namesOf(replacement)) === String(namesOf(sent))) return replacement;
    return { message: replacement.message, alsoTo: replacement.alsoTo, isRedirected: true };
  }

  #stamp({ alsoTo, isRedirected, message }: Unrouted, sender: Actor): Unrouted | undefined {
    if (isInternal(sender)) return undefined;
    return { message: message.with({ details: this.#detailsOf(message, sender) }), alsoTo, isRedirected };
  }

  #detailsOf({ details }: Message, sender: Actor): Details {
    let stamp = this.#stamps.get(sender);
    if (stamp === undefined) {
      const { clientId, principal } = sender;
      stamp = { sender: { user: principal.anonymous ? undefined : principal.name, clientId } };
      this.#stamps.set(sender, stamp);
    }
    return details === NO_DETAILS ? stamp : { ...details, sender: stamp.sender };
  }
}

function isInternal(sender: Actor): boolean {
  return sender instanceof ClientConnection && sender.isInternal;
}
