import { Fifo, type LinkBatch, type LinkTraffic } from "@ferrymq/commands";

/** Counts the messages that cross one link. */
export class TrafficCounter implements LinkTraffic {
  sent = 0;
  confirmed = 0;
  received = 0;
  /** Each batch that has no receipt yet, with how many messages had been sent by its end. */
  readonly #unconfirmed = new Fifo<{ readonly number: number; readonly sent: number }>();

  countSent({ number, messages }: LinkBatch): void {
    this.sent += messages.length;
    this.#unconfirmed.push({ number, sent: this.sent });
  }

  /** A receipt covers every batch up to its number. */
  countReceipt(number: number): void {
    for (let batch = this.#unconfirmed.at(0); batch && batch.number <= number; batch = this.#unconfirmed.at(0)) {
      this.confirmed = batch.sent;
      this.#unconfirmed.shift();
    }
  }
}
