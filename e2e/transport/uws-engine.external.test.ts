import { createRequire } from "node:module";
import path from "node:path";
import { beforeAll, expect, test } from "vitest";
import { engineSuite } from "../../packages/websocket/test/engine-suite.ts";
import { connectWebSocket, LOG_IN, startWebSocketListener } from "../../packages/websocket/test/support.ts";
import { Authority } from "../../test-support/certificates.ts";
import { temporaryDirectory } from "../../test-support/files.ts";
import { startBroker } from "../support/broker.ts";
import { connectMqtt } from "../support/mqtt.ts";
import { outputOf } from "../support/programs.ts";
import { connectStomp } from "../support/stomp.ts";
import { connectors } from "./support.ts";

// Its makers do not publish uWebSockets.js on npm. This copy has binaries for Node 20; on a later Node,
// set FERRYMQ_TEST_UWS to the path of a real installation.
const COPY = "@trufflesuite/uws-js-unofficial";
const COPY_VERSION = "20.30.0-unofficial.0";

let uwsModule = process.env.FERRYMQ_TEST_UWS;

beforeAll(async () => {
  if (uwsModule !== undefined) return;
  const folder = temporaryDirectory();
  const options = ["--prefix", folder, "--no-save", "--ignore-scripts", "--omit=optional", "--prefer-offline"];
  await outputOf("npm", ["install", ...options, `${COPY}@${COPY_VERSION}`]);
  // The binary itself, because the package would quietly fall back to an imitation in JavaScript.
  const binary = `uws_${process.platform}_${process.arch}_${process.versions.modules}.node`;
  uwsModule = path.join(folder, "node_modules", COPY, "binaries", binary);
  const load = () => createRequire(import.meta.url)(uwsModule);
  expect(load, `Set FERRYMQ_TEST_UWS to a uWebSockets.js built for Node ${process.version}`).not.toThrow();
});

const engine = () => ({ engine: "uws", uwsModule });

engineSuite(engine);

test("a client that floods a paused pipe is closed, since the engine cannot stop reading", async () => {
  const { port, session, lines } = await startWebSocketListener(LOG_IN, engine());
  const client = await connectWebSocket(port);
  (await session()).pipe.pause();
  for (let count = 0; count < 18; count++) client.socket.send(Buffer.alloc(1024 * 1024));
  await client.closed;
  expect(lines).toEqual([expect.stringContaining("kept sending")]);
});

test("settings that the engine cannot honour are refused, not ignored", async () => {
  const authority = new Authority();
  const tls = authority.issueServer();
  const start = (settings) => startWebSocketListener({}, { ...engine(), ...settings });
  await expect(start({ proxyProtocol: true })).rejects.toThrow("cannot read PROXY headers");
  await expect(start({ tls: { ...tls, minVersion: "TLSv1.3" } })).rejects.toThrow("cannot refuse TLS 1.2");
  await expect(start({ tls: { ...tls, ca: authority.cert, clientCertificate: "required" } })).rejects.toThrow(
    "cannot check client certificates",
  );
});

test("the built broker loads the engine, serves MQTT.js through it, and stops cleanly", async () => {
  const webSocket = { engine: "uws", module: uwsModule };
  const broker = await startBroker({
    config: { transportConnectors: connectors({ ws: "ws", stomp: "stomp" }), webSocket },
  });
  const { client, messages } = await connectMqtt(`ws://127.0.0.1:${broker.ports.ws}`);
  await client.subscribeAsync("native", { qos: 1 });
  await (await connectStomp(broker.ports.stomp)).send("/topic/native", "hello");
  expect((await messages.next()).text).toBe("hello");
  await broker.stop();
});
