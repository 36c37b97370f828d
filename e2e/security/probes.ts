import { connectAmqp } from "../support/amqp.ts";
import { connectMqtt } from "../support/mqtt.ts";
import { connectStomp } from "../support/stomp.ts";
import { openStompWebSocket } from "../support/websocket.ts";
import { credentialsOf, type Outcome, type Probe } from "./permission-table.ts";

interface Session {
  read(destination: string): Promise<unknown>;
  write(destination: string): Promise<unknown>;
  close(): Promise<unknown>;
}

type Failure = Error & { code?: number; condition?: string; packet?: { granted?: number[] } };

/** Any failure but the protocol's own way of refusing fails the test. */
function probe(
  open: (credentials: ReturnType<typeof credentialsOf>) => Promise<Session>,
  isBadLogin: (error: Failure) => boolean,
  isDenial: (error: Failure) => boolean,
): Probe {
  return async (user, action, destination): Promise<Outcome> => {
    let session: Session | undefined;
    try {
      session = await open(credentialsOf(user));
      if (action !== "login") await session[action](destination);
      return "allowed";
    } catch (error) {
      if (session === undefined && isBadLogin(error as Failure)) return "bad-login";
      if (session !== undefined && isDenial(error as Failure)) return "denied";
      throw error;
    } finally {
      await session?.close();
    }
  };
}

export function stompProbe(port: number, { overWebSocket = false } = {}): Probe {
  const spelt = (destination: string) => destination.replace(/([\w-]+):\/\//g, "/$1/");
  return probe(
    async ({ name, password }) => {
      const target = overWebSocket ? await openStompWebSocket(`ws://127.0.0.1:${port}`) : port;
      const client = await connectStomp(target, { login: name, passcode: password });
      return {
        read: (destination) => client.subscribe(spelt(destination)),
        write: (destination) => client.send(spelt(destination), "probe"),
        close: () => client.drop(),
      };
    },
    (error) => /password is (wrong|invalid)/.test(error.message),
    (error) => /is not authorized/.test(error.message),
  );
}

export function mqttProbe(port: number): Probe {
  const spelt = (destination: string) =>
    destination
      .replace("topic://", "")
      .replace("queue://", "$queue/")
      .replaceAll(".", "/")
      .replace("*", "+")
      .replace(">", "#");
  return probe(
    async ({ name, password }) => {
      const { client } = await connectMqtt(port, { protocolVersion: 5, username: name, password });
      return {
        read: (destination) => client.subscribeAsync(spelt(destination), { qos: 1 }),
        write: (destination) => client.publishAsync(spelt(destination), "probe", { qos: 1 }),
        close: () => client.endAsync(true),
      };
    },
    (error) => error.code === 0x86,
    (error) => (error.packet?.granted?.[0] ?? error.code) === 0x87,
  );
}

export function amqpProbe(port: number): Probe {
  const isRefusal = (error: Failure) => error.condition === "amqp:unauthorized-access";
  return probe(
    async ({ name, password }) => {
      const client = await connectAmqp(port, { username: name, password });
      return {
        read: (destination) => client.receiver(destination),
        write: (destination) => client.send(destination, "probe"),
        close: () => client.drop(),
      };
    },
    isRefusal,
    isRefusal,
  );
}
