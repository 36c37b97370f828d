import { PATIENCE_MS } from "../../test-support/waiting.ts";

/** Collects what a client receives, so that a test can await it in order. */
export class Inbox<Item> {
  /** Everything that has arrived, taken or not. */
  readonly all: Item[] = [];
  patienceMs = PATIENCE_MS;
  readonly #name: string;
  readonly #waiting = new Set<() => void>();
  #taken = 0;
  #failure: Error | undefined;

  constructor(name = "the inbox") {
    this.#name = name;
  }

  /** Bound, so that it can be passed as a listener. */
  readonly push = (item: Item): void => {
    this.all.push(item);
    this.#wake();
  };

  /** Nothing more will arrive: whoever waits for more than is here gets this error. */
  readonly fail = (error: Error): void => {
    this.#failure ??= error;
    this.#wake();
  };

  /** What has arrived and has not been taken. */
  get unread(): Item[] {
    return this.all.slice(this.#taken);
  }

  async next(): Promise<Item> {
    while (this.#taken === this.all.length) await this.#arrival();
    return this.all[this.#taken++];
  }

  async take(count: number): Promise<Item[]> {
    const items: Item[] = [];
    while (items.length < count) items.push(await this.next());
    return items;
  }

  /** Takes items up to the first that is the marker, and returns those before it. */
  async takeUntil(isMarker: (item: Item) => boolean): Promise<Item[]> {
    const items: Item[] = [];
    for (let item = await this.next(); !isMarker(item); item = await this.next()) items.push(item);
    return items;
  }

  /** The first item that matches, whether it has arrived already or not. Takes nothing. */
  async find(matches: (item: Item) => boolean): Promise<Item> {
    for (let index = 0; ; index++) {
      while (index === this.all.length) await this.#arrival();
      if (matches(this.all[index])) return this.all[index];
    }
  }

  #arrival(): Promise<void> {
    if (this.#failure !== undefined) return Promise.reject(this.#failure);
    const timeout = new Error(`Nothing more reached ${this.#name} after ${this.all.length} items`);
    return new Promise((resolve, reject) => {
      const timer = setTimeout(reject, this.patienceMs, timeout).unref();
      this.#waiting.add(() => {
        clearTimeout(timer);
        resolve();
      });
    });
  }

  #wake(): void {
    for (const wake of this.#waiting) wake();
    this.#waiting.clear();
  }
}

export class MessageInbox<Message extends { text: string | undefined }> extends Inbox<Message> {
  /** The bodies of the next messages. */
  async texts(count: number): Promise<Message["text"][]> {
    return texts(await this.take(count));
  }

  /** The bodies of the messages before the one whose body is `marker`. */
  async textsUntil(marker: string): Promise<Message["text"][]> {
    return texts(await this.takeUntil(({ text }) => text === marker));
  }
}

export function texts<Text>(messages: { text: Text }[]): Text[] {
  return messages.map(({ text }) => text);
}
