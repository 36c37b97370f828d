import {
  type Admission,
  type Client,
  type Command,
  type Connection,
  type ConsumerId,
  type Destination,
  type Ending,
  type Event,
  type Log,
  NO_REF,
  type Ref,
  type Refusal,
  RefusalError,
  type Result,
  type Timer,
} from "@ferrymq/commands";
import { InvariantError } from "../kernel/assert.ts";
import type { GroupCommit } from "../kernel/group-commit.ts";
import type { Turns } from "../kernel/turns.ts";
import type { UnitOfWork } from "../kernel/unit-of-work.ts";
import { type Grants, NOBODY_YET, type Owner } from "../routing/access.ts";
import type { QueueOrTopic, Route } from "../routing/destination.ts";
import type { Consumer, ConsumerConnection } from "./consumer.ts";
import { Outcomes, type Slot } from "./outcomes.ts";
import type { Session } from "./session.ts";

export type ConnectionState = "new" | "logging-in" | "logged-in" | "connected" | "closed";

/** When the broker stops, no client is to blame: no message counts as failed, and wills wait for the next start. */
export type EndCause = "client" | "broker-stop";

/** The handler has called `ClientConnection.defer`, and decides the command later. */
export const DEFERRED: unique symbol = Symbol("deferred");

/** What a command's handler returns. It refuses the command by throwing a `RefusalError`. */
export type Reply = Result | undefined | typeof DEFERRED;

/** Decides a command that was deferred, by running the rest of its work. */
export type Decide = (work: () => Result | undefined) => void;

export interface ConnectionParts {
  readonly log: Log;
  readonly store: GroupCommit;
  readonly turns: Turns;
  readonly work: UnitOfWork;
  execute(connection: ClientConnection, command: Command): Reply;
  end(connection: ClientConnection, cause: EndCause): void;
}

const INTERNAL_ERROR: Refusal = {
  reason: "internal-error",
  message: "The broker met a fault; its log has the details",
};

/** One client's connection: commands in, events out. */
export class ClientConnection implements Connection, ConsumerConnection {
  readonly id: string;
  readonly client: Client;
  readonly outcomes: Outcomes;
  readonly consumers = new Map<ConsumerId, Consumer>();
  state: ConnectionState = "new";
  /** As a date, and in monotonic time. */
  connectedAt = 0;
  connectedAtMonotonic = 0;
  hasSaidGoodbye = false;
  /** Why it ended, if the broker or the adapter has said. */
  ending: Ending | undefined;
  /** See `Federation.connect`. */
  isInternal = false;
  brokerName: string | undefined;
  /** Ends it when its login expires. */
  expiryTimer: Timer | undefined;
  principal: Owner = NOBODY_YET;
  clientId: string | undefined;
  grants: Grants | undefined;
  admission: Admission | undefined;
  session: Session | undefined;
  /** Most producers send to one destination again and again. */
  lastDestination: Destination | undefined;
  lastRoute: Route | undefined;
  sentTo: QueueOrTopic[] = [];
  lastDeliveryId = 0;
  isCongested = false;
  /** Shared by the consumers whose credit mode is `connection`. */
  windowSize = 65_535;
  inWindow = 0;
  readonly #parts: ConnectionParts;
  #isMuted = false;
  #parked: Command[] | undefined;

  constructor(parts: ConnectionParts, id: string, client: Client) {
    this.#parts = parts;
    this.id = id;
    this.client = client;
    this.outcomes = new Outcomes(this, parts.store);
  }

  submit(command: Command): void {
    if (this.#isMuted) return;
    const { turns } = this.#parts;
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

  close(ending?: Ending): void {
    if (this.#isMuted) return;
    this.ending ??= ending;
    this.#mute();
    this.#parts.turns.run(() => this.#parts.end(this, "client"));
  }

  /** Ends the connection from the broker's side. Not for use in the middle of dispatch. */
  abort({ reason, message }: Refusal, ending: Ending = { reason, message }): void {
    if (!this.#isMuted) this.ending = ending;
    this.emit({ kind: "closed", refusal: { reason, message } });
    this.#mute();
    this.#parts.end(this, reason === "unavailable" ? "broker-stop" : "client");
  }

  /** An operator or the embedding program ends it. */
  kick(): void {
    const message = "An operator closed this connection";
    this.abort({ reason: "not-authorized", message }, { reason: "kicked", message });
  }

  emit(event: Event): void {
    if (this.#isMuted) return;
    try {
      this.client.onEvent(event);
    } catch (error) {
      this.#closeAfterError(error, event.kind !== "closed");
    }
  }

  /** For a handler that returns `DEFERRED`. */
  defer(ref: Ref): Decide {
    const slot = this.outcomes.reserve();
    return (work) => {
      try {
        this.#confirm(ref, work(), slot);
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
    if (this.state === "closed" || this.#parts.store.isOutOfService) return;
    if (this.#parked !== undefined) {
      this.#parked.push(command);
      return;
    }
    const { ref = NO_REF } = command as { readonly ref?: Ref };
    try {
      this.#confirm(ref, this.#parts.execute(this, command), undefined);
    } catch (error) {
      this.#refuse(ref, error, undefined);
    }
  }

  #confirm(ref: Ref, reply: Reply, slot: Slot | undefined): void {
    this.outcomes.waitFor(this.#parts.work.batch);
    if (reply !== DEFERRED) this.outcomes.confirm(ref, reply, slot);
  }

  /** An unexpected error costs only this connection, unless it has left half of a change behind. */
  #refuse(ref: Ref, error: unknown, slot: Slot | undefined): void {
    const { turns, work } = this.#parts;
    if (error instanceof RefusalError) this.outcomes.refuse(ref, error, slot);
    else if (work.hasChangedState || error instanceof InvariantError) turns.fail(error);
    else this.#closeAfterError(error, true);
  }

  #closeAfterError(error: unknown, mustClose: boolean): void {
    this.#parts.log.error({ err: error, connection: this.id }, "Closing a connection after an unexpected error");
    this.isCongested = true;
    if (mustClose) this.#parts.turns.run(() => this.abort(INTERNAL_ERROR));
  }

  /** Nothing more may be handed to a client that is gone, or a presettled message would be lost. */
  #mute(): void {
    this.#isMuted = true;
    this.isCongested = true;
  }
}
