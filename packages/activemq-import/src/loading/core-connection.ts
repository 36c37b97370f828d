import { type Event, type Gateway, GatewayClient, type SessionRequest } from "@ferrymq/commands";

/** A client of the core that only makes things, and consumes nothing. */
export class CoreConnection extends GatewayClient {
  static async open(gateway: Gateway, clientId?: string, session?: SessionRequest): Promise<CoreConnection> {
    const connection = new CoreConnection(gateway, "import", { address: "import", port: 0 });
    try {
      await connection.request({ kind: "connect", clientId, session });
      return connection;
    } catch (error) {
      connection.connection.close();
      throw error;
    }
  }

  async close(): Promise<void> {
    await this.request({ kind: "disconnect" });
    this.connection.close();
  }

  protected onEvent(event: Event): void {
    this.dispatch(event);
  }

  /** Its consumers never have credit. */
  protected onConsumerEvent(): void {}

  protected onEnd(): void {}
}
