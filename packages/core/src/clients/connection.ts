import {
  type Client,
  type Command,
  type Connection,
  type ConsumerId,
  type Destination,
  type Event,
  NO_REF,
  type Principal,
  type Ref,
  type Refusal,
  RefusalError,
  type Result,
} from "@ferrymq/commands";
import type { Broker } from "../broker.ts";
import type { HeldSends } from "../features/held-sends.ts";
import type { Route } from "../routing/router.ts";
import { type Actor, type Grants, NOBODY_YET } from "./access.ts";
import type { Consumer } from "./consumer.ts";
import { DEFERRED, execute, type Reply } from "./execute.ts";
import { Outcomes, type Slot } from "./outcomes.ts";
import type { Session } from "./session.ts";

export type ConnectionState = "new" | "logging-in" | "logged-in" | "connected" | "closed";

/** Decides a command that was deferred, by running the rest of its work. */
export type Decide = (work: () => Result | undefined) => void;

const INTERNAL_ERROR: Refusal = {
  reason: "internal-error",
  message: "The broker met a fault; its log has the details",
};

/** One client's connection: commands in, events out. */
export class ClientConnection implements Connection, Actor {
  readonly broker: Broker;
  readonly id: string;
  readonly client: Client;
  readonly outcomes = new Outcomes(this);
  readonly consumers = new Map<ConsumerId, Consumer>();
  state: ConnectionState = "new";
  connectedAt = 0;
  hasSaidGoodbye = false;
  principal: Principal = NOBODY_YET;
  clientId: string | undefined;
  grants: Grants | undefined;
  session: Session | undefined;
  held: HeldSends | undefined;
  /** Most producers send to one destination again and again. */
  lastDestination: Destination | undefined;
  lastRoute: Route | undefined;
  lastDeliveryId = 0;
  isCongested = false;
  /** Shared by the consumers whose credit mode is `connection`. */
  windowSize = 65_535;
  inWindow = 0;
  #isMuted = false;
  #parked: Command[] | undefined;

  constructor(broker: Broker, client: Client) {
    this.broker = broker;
    this.client = client;
    this.id = broker.sequencer.nextConnectionId();
  }

  submit(command: Command): void {
    if (this.#isMuted) return;
    const { turns } = this.broker;
    if (command.kind === "setCongested") {
      this.isCongested = command.congested;
      if (!command.congested) turns.run(() => this.wakeConsumers());
    } else if (turns.tryBegin()) {
      this.#apply(command);
      turns.finish();
    } else {
      turns.run(() => this.#apply(command));
    }
  }

  close(): void {
    if (this.#isMuted) return;
    this.#mute();
    this.broker.turns.run(() => this.broker.connections.end(this, "client"));
  }

  /** Ends the connection from the broker's side. Not for use in the middle of dispatch. */
  abort({ reason, message }: Refusal): void {
    this.emit({ kind: "closed", refusal: { reason, message } });
    this.#mute();
    this.broker.connections.end(this, reason === "unavailable" ? "broker-stop" : "client");
  }

  emit(event: Event): void {
    if (this.#isMuted) return;
    try {
      this.client.onEvent(event);
    } catch (error) {
      this.#fail(error, event.kind !== "closed");
    }
  }

  /** For a handler that returns `DEFERRED`. */
  defer(ref: Ref): Decide {
    const slot = this.outcomes.reserve();
    return (work) => {
      const writesBefore = this.broker.store.writeCount;
      try {
        this.#confirm(ref, work(), writesBefore, slot);
      } catch (error) {
        this.#refuse(ref, error, slot);
      }
    };
  }

  /** Commands wait, while the client's state is fetched from another broker. */
  parkCommands(): void {
    this.#parked = [];
  }

  resumeCommands(): void {
    const parked = this.#parked ?? [];
    this.#parked = undefined;
    for (const command of parked) this.#apply(command);
  }

  leaveWindow(): void {
    if (this.inWindow-- >= this.windowSize) this.wakeConsumers();
  }

  wakeConsumers(): void {
    for (const consumer of this.consumers.values()) consumer.wake();
  }

  consumer(id: ConsumerId): Consumer {
    const consumer = this.consumers.get(id);
    if (consumer === undefined) throw new RefusalError("not-found", "The consumer is not open");
    return consumer;
  }

  #apply(command: Command): void {
    if (this.state === "closed" || this.broker.isOutOfService) return;
    if (this.#parked !== undefined) {
      this.#parked.push(command);
      return;
    }
    const { ref = NO_REF } = command as { readonly ref?: Ref };
    const writesBefore = this.broker.store.writeCount;
    try {
      this.#confirm(ref, execute(this, command), writesBefore, undefined);
    } catch (error) {
      this.#refuse(ref, error, undefined);
    }
  }

  #confirm(ref: Ref, reply: Reply, writesBefore: number, slot: Slot | undefined): void {
    if (this.broker.store.writeCount !== writesBefore) this.outcomes.awaitWrites();
    if (reply !== DEFERRED) this.outcomes.confirm(ref, reply, slot);
  }

  #refuse(ref: Ref, error: unknown, slot: Slot | undefined): void {
    if (error instanceof RefusalError) this.outcomes.refuse(ref, error, slot);
    else this.#fail(error, true);
  }

  #fail(error: unknown, mustClose: boolean): void {
    this.broker.log.error({ err: error, connection: this.id }, "Closing a connection after an unexpected error");
    this.isCongested = true;
    if (mustClose) this.broker.turns.run(() => this.abort(INTERNAL_ERROR));
  }

  /** Nothing more may be handed to a client that is gone, or a presettled message would be lost. */
  #mute(): void {
    this.#isMuted = true;
    this.isCongested = true;
  }
}
