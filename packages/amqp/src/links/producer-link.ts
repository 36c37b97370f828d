import { type Destination, type DestinationKind, NO_REF, type Refusal } from "@ferrymq/commands";
import { kindFromCapabilities, parseAddress } from "../address.ts";
import type { Request } from "../core-client.ts";
import { AmqpError, errorFor } from "../errors.ts";
import { IncomingMessage } from "../message/incoming.ts";
import { unknownTransaction } from "../transaction.ts";
import { ACCEPTED, rejected, transactional, typedOutcome } from "../wire/delivery-state.ts";
import type { Target } from "../wire/terminus.ts";
import { type Arrival, ReceivingLink } from "./receiving-link.ts";

interface Route {
  readonly destination: Destination;
  readonly alsoTo: readonly Destination[] | undefined;
}

/** A link on which a client sends messages, to its target or, if that has no address, to each message's `to`. */
export class ProducerLink extends ReceivingLink {
  readonly #producerId = this.scope.core.nextId();
  #route: Route | undefined;
  #lastRelayed: { readonly to: string; readonly kind: DestinationKind; readonly route: Route } | undefined;

  protected open(): void {
    const { source, target } = this.attach;
    if (target === undefined) throw new AmqpError("amqp:invalid-field", "A sender's link needs a target");
    if (target.dynamic) {
      this.createDynamicNode(target, (node) => this.#openProducer([node], { ...target, address: node.key }));
    } else if (target.address) {
      this.#openProducer(parseAddress(target.address, kindFromCapabilities(target.capabilities)).destinations, target);
    } else {
      this.accept(source, target);
    }
  }

  protected override stop(closed: boolean, done: () => void): void {
    super.stop(closed, () => {
      if (this.#route !== undefined) {
        this.scope.core.submit({ kind: "closeProducer", ref: NO_REF, producerId: this.#producerId });
      }
      done();
    });
  }

  protected onMessage(arrival: Arrival, bytes: Buffer, now: number): void {
    const { core, transactions } = this.scope;
    const { transactionId } = arrival;
    if (transactionId !== undefined && !transactions.has(transactionId)) throw unknownTransaction();
    const incoming = new IncomingMessage(bytes);
    const { destination, alsoTo } = this.#route ?? this.#relayRoute(incoming);
    const message = incoming.toMessage(destination, now);
    // Even a presettled send asks for its confirmation, because that is what returns its credit.
    core.submit({ kind: "send", ref: core.expect(new PendingSend(this, arrival)), message, alsoTo, transactionId });
  }

  confirm({ id, settled, transactionId }: Arrival): void {
    const { output } = this.host;
    if (!settled) {
      // AMQP 1.0 §4.4.1: the outcome in a transaction is provisional.
      if (transactionId === undefined) output.accept("receiver", id);
      else output.settle("receiver", id, transactional(transactionId, typedOutcome(ACCEPTED)));
    }
    this.decided();
  }

  reject({ id, settled, transactionId }: Arrival, error: AmqpError): void {
    const transaction = this.scope.transactions.get(transactionId ?? "");
    transaction?.markRollbackOnly(error);
    if (!settled) {
      const state = transaction === undefined ? rejected(error) : transactional(transaction.id, rejected(error));
      this.host.output.settle("receiver", id, state);
    }
    this.decided();
    // A presettled message has no outcome, so only closing its link can tell the sender. A relay stays open: one
    // requester that has gone must not cut a service off from the others.
    if (settled && this.#route !== undefined) this.fail(error);
  }

  #openProducer(destinations: readonly Destination[], target: Target): void {
    const { core } = this.scope;
    const confirmed = (): void => {
      this.#route = routeTo(destinations);
      this.accept(this.attach.source, target);
    };
    const ref = core.expect({ confirmed, refused: (refusal) => this.refuse(errorFor(refusal)) });
    core.submit({ kind: "openProducer", ref, producerId: this.#producerId, destinations });
  }

  #relayRoute({ to, kindOfTo: kind }: IncomingMessage): Route {
    if (!to) throw new AmqpError("amqp:invalid-field", "A message on a link with no address needs a `to` field");
    if (this.#lastRelayed?.to !== to || this.#lastRelayed.kind !== kind) {
      this.#lastRelayed = { to, kind, route: routeTo(parseAddress(to, kind).destinations) };
    }
    return this.#lastRelayed.route;
  }
}

function routeTo([destination, ...others]: readonly Destination[]): Route {
  return { destination, alsoTo: others.length === 0 ? undefined : others };
}

/** A class, so that a send costs no closure. */
class PendingSend implements Request {
  readonly #link: ProducerLink;
  readonly #arrival: Arrival;

  constructor(link: ProducerLink, arrival: Arrival) {
    this.#link = link;
    this.#arrival = arrival;
  }

  confirmed(): void {
    this.#link.confirm(this.#arrival);
  }

  refused(refusal: Refusal): void {
    this.#link.reject(this.#arrival, errorFor(refusal));
  }
}
