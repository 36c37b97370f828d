import type { Destination, DropReason, Ending, Filter, Message, Observer, Party } from "@ferrymq/commands";
import { mqttTopicOf } from "../client/destinations.ts";
import { describeParty } from "./client-info.ts";
import { MessageView } from "./message-view.ts";
import type { RunningPlugin } from "./running-plugin.ts";
import type { BrokerEvents } from "./types.ts";

type EventName = keyof BrokerEvents;

/** Turns what the core observes into public events. They wait for the next turn, so that a listener may do anything. */
export class Events implements Observer {
  readonly #plugins: () => readonly RunningPlugin[];
  readonly #waiting: { readonly name: EventName; readonly event: object }[] = [];

  constructor(plugins: () => readonly RunningPlugin[]) {
    this.#plugins = plugins;
  }

  connected(client: Party): void {
    if (this.#isHeard("connect")) this.#raise("connect", describeParty(client).client);
  }

  disconnected(client: Party, { reason, message }: Ending): void {
    if (!this.#isHeard("disconnect")) return;
    this.#raise("disconnect", { ...describeParty(client).client, reason, description: message });
  }

  subscribed(client: Party, filters: readonly Filter[]): void {
    this.#raiseForEach("subscribe", client, filters);
  }

  unsubscribed(client: Party, filters: readonly Filter[]): void {
    this.#raiseForEach("unsubscribe", client, filters);
  }

  deadLettered(message: Message, cause: string, queue: Destination): void {
    if (!this.#isHeard("deadLetter")) return;
    this.#raise("deadLetter", { message: new MessageView(message), cause, queue: queue.key });
  }

  dropped(message: Message, reason: DropReason, from: string | undefined): void {
    if (this.#isHeard("drop")) this.#raise("drop", { message: new MessageView(message), reason, from });
  }

  /** Hands over what is waiting. A listener that fails keeps no other from its event. */
  flush(): void {
    for (const { name, event } of this.#waiting.splice(0)) {
      for (const { handle, failures } of this.#plugins()) {
        for (const listener of handle.rawListeners(name)) {
          void failures.contain(`${name} listener`, () => Reflect.apply(listener, handle, [event]));
        }
      }
    }
  }

  #isHeard(name: EventName): boolean {
    return this.#plugins().some(({ handle }) => handle.listenerCount(name) > 0);
  }

  #raiseForEach(name: "subscribe" | "unsubscribe", party: Party, filters: readonly Filter[]): void {
    if (!this.#isHeard(name)) return;
    const { client } = describeParty(party);
    for (const { destination, selector } of filters) {
      this.#raise(name, { ...client, destination: destination.key, mqttTopic: mqttTopicOf(destination), selector });
    }
  }

  #raise<Name extends EventName>(name: Name, event: BrokerEvents[Name][0]): void {
    if (this.#waiting.push({ name, event }) === 1) setImmediate(() => this.flush());
  }
}
