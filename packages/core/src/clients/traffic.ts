import type { Client, Message } from "@ferrymq/commands";
import { Hook } from "../kernel/hook.ts";

/** Sends and deliveries since the start. Bytes are those of bodies, as encoded. */
export class Traffic {
  received = 0;
  receivedBytes = 0;
  delivered = 0;
  deliveredBytes = 0;
  readonly delivering = new Hook<[message: Message, to: { readonly client: Client; readonly clientId?: string }]>();
  readonly forwarding = new Hook<[message: Message, brokerName: string]>();

  countReceived({ body }: Message): void {
    this.received++;
    this.receivedBytes += body.length;
  }
}
