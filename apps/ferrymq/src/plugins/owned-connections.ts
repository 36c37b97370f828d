import { type Client, type Connection, type Gateway, type Refusal, RefusalError } from "@ferrymq/commands";

const STOPPED: Refusal = { reason: "unavailable", message: "The plugin has been stopped" };

/** The connections that one plugin has opened. Left open, a replaced plugin's consumers would go on taking messages. */
export class OwnedConnections {
  readonly #clients = new Map<Connection, Client>();
  #isClosed = false;

  /** A gateway whose connections are counted among these. */
  through(gateway: Gateway): Gateway {
    return {
      brokerId: gateway.brokerId,
      brokerName: gateway.brokerName,
      open: (client) => this.#open(gateway, client),
    };
  }

  closeAll(): void {
    this.#isClosed = true;
    for (const [connection, client] of this.#clients) {
      connection.close(STOPPED);
      client.onEvent({ kind: "closed", refusal: STOPPED });
    }
    this.#clients.clear();
  }

  #open(gateway: Gateway, client: Client): Connection {
    if (this.#isClosed) throw new RefusalError(STOPPED.reason, STOPPED.message);
    const connection = gateway.open({
      protocol: client.protocol,
      peer: client.peer,
      onEvent: (event) => {
        if (event.kind === "closed") this.#clients.delete(connection);
        client.onEvent(event);
      },
    });
    this.#clients.set(connection, client);
    return {
      id: connection.id,
      submit: (command) => connection.submit(command),
      close: (ending) => {
        this.#clients.delete(connection);
        connection.close(ending);
      },
    };
  }
}
