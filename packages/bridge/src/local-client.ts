import {
  type Command,
  type Connected,
  type Deliver,
  type Event,
  GatewayClient,
  type Message,
  type Refusal,
  ReplyTable,
} from "@ferrymq/commands";
import type { BridgeHost } from "./host.ts";

type OnOutcome = (refusal: Refusal | undefined) => void;

const PEER = { address: "in-process", port: 0 };
/** Far above the refs of `request`, which are for the few commands that set a bridge up. */
const FIRST_SEND_REF = 2 ** 29;

/** A connection to this broker's own core. A send costs it no promise. */
export class LocalClient extends GatewayClient {
  onDelivery: (delivery: Deliver) => void = () => {};
  onLost: (cause: string) => void = () => {};
  /** So many of its sends wait for room that no more should come. */
  isThrottled = false;
  readonly #sends = new ReplyTable<OnOutcome>();

  constructor({ federation }: BridgeHost, shownAs: string) {
    const { brokerId, brokerName } = federation;
    super(
      { brokerId, brokerName, open: (client) => federation.connect(client, { brokerName: shownAs }) },
      "bridge",
      PEER,
    );
  }

  /** Resolves to the records of its session, which is stored. */
  async connect(clientId: string): Promise<ReadonlyMap<string, string>> {
    const session = { resume: true, keepForMs: Infinity };
    return ((await this.request({ kind: "connect", clientId, takeOver: true, session })) as Connected).records;
  }

  submit(command: Command): void {
    this.connection.submit(command);
  }

  /** There is no outcome if the connection ends first. */
  send(message: Message, onOutcome: OnOutcome): void {
    this.connection.submit({ kind: "send", ref: FIRST_SEND_REF + this.#sends.add(onOutcome), message });
  }

  /** Resolves once what it has done is stored and the connection is closed. Never rejects. */
  async leave({ endSession = false } = {}): Promise<void> {
    this.onLost = () => {};
    await this.request({ kind: "disconnect", keepSessionForMs: endSession ? 0 : undefined }).catch(() => {});
    this.close();
  }

  close(): void {
    this.onLost = () => {};
    this.connection.close({ reason: "goodbye", message: "The bridge has stopped" });
    this.end({ reason: "unavailable", message: "The bridge has stopped" });
  }

  protected onEvent(event: Event): void {
    if (event.kind === "throttle") this.isThrottled = event.paused;
    else if (!("ref" in event) || event.ref < FIRST_SEND_REF) this.dispatch(event);
    else this.#sends.take(event.ref - FIRST_SEND_REF)?.(event.kind === "refused" ? event.refusal : undefined);
  }

  protected onConsumerEvent(event: Event): void {
    if (event.kind === "deliver") this.onDelivery(event);
    else if (event.kind === "consumerClosed") this.onLost(event.refusal.message);
  }

  protected onEnd({ message }: Refusal): void {
    this.onLost(message);
  }
}
