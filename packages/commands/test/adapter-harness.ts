import { type Client, type Command, NO_REF } from "../src/index.ts";
import { FakeClock, FakePipe, SILENT_LOG } from "../src/testing.ts";

let connectionCount = 0;

export function wantsOutcome(command): boolean {
  return (command.ref ?? NO_REF) !== NO_REF;
}

/** One adapter between a fake pipe and a core that takes notes. Each protocol's harness adds its wire format. */
export class AdapterHarness {
  readonly pipe = new FakePipe();
  readonly clock: FakeClock;
  readonly id = `ID:test:${++connectionCount}`;
  readonly errorsLogged = [];
  readonly handler;
  commands: Command[] = [];
  isCoreClosed = false;
  #client!: Client;
  #lastDeliveryId = 0;

  constructor(protocol, { uriOptions = {}, clock = new FakeClock(), ...listener }) {
    this.clock = clock;
    const open = (client: Client) => {
      this.#client = client;
      const close = () => {
        this.isCoreClosed = true;
      };
      return { id: this.id, submit: (command) => this.submit(command), close };
    };
    this.handler = protocol.accept(this.pipe, {
      gateway: { brokerId: "ID:broker", brokerName: "test", open },
      clock: this.clock,
      log: { ...SILENT_LOG, error: (fields) => this.errorsLogged.push(fields) },
      listener: { allowLinkStealing: false, url: "", uriOptions: new Map(Object.entries(uriOptions)), ...listener },
      productVersion: "1.2.3",
    });
  }

  /** What the core does with a command. */
  protected submit(command): void {
    this.commands.push(command);
  }

  submitted(kind: string) {
    return this.commands.filter((command) => command.kind === kind);
  }

  emit(event): void {
    this.#client.onEvent(event);
  }

  confirm(command = this.commands.at(-1), result?): void {
    this.emit({ kind: "confirmed", ref: command.ref, result });
  }

  refuse(command, reason, message = "Refused by the test"): void {
    this.emit({ kind: "refused", ref: command.ref, refusal: { reason, message } });
  }

  /** A first delivery to the first consumer, unless `fields` say otherwise. */
  protected emitDelivery(fields): void {
    const flags = { presettled: false, redelivered: false, failures: 0, returns: 0, retained: false };
    this.emit({ kind: "deliver", consumerId: 1, deliveryId: ++this.#lastDeliveryId, ...flags, ...fields });
  }
}
