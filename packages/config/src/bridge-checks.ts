import type { KeyProblem } from "./problems.ts";
import type { BridgeConfig } from "./schema/bridge.ts";

const NAME = /^[\w-]{1,64}$/;
const SIGNING_SECRET = /^(?:whsec_[A-Za-z\d+/]{22,}={0,2}|ENC\(.*\))$/;
const SHORTEST_TIMEOUT_MS = 100;
const LONGEST_TIMEOUT_MS = 3_600_000;

export function* bridgeProblems(bridges: readonly BridgeConfig[]): Iterable<KeyProblem> {
  for (const [index, bridge] of bridges.entries()) {
    const isRepeated = bridges.findIndex(({ name }) => name === bridge.name) < index;
    if (isRepeated) yield { path: ["bridges", index, "name"], message: `there are two bridges named ${bridge.name}` };
    for (const [key, message] of mistakesIn(bridge)) yield { path: ["bridges", index, key], message };
  }
}

function* mistakesIn(bridge: BridgeConfig): Iterable<[key: keyof BridgeConfig, message: string]> {
  const { name, password, protocol, secret, timeout, token, userName } = bridge;
  if (!NAME.test(name)) yield ["name", "expected at most 64 letters, digits, - and _"];
  if (password !== undefined && userName === undefined) yield ["password", "needs a userName"];
  if (bridge.sslContext !== undefined && !bridge.isSecure) yield ["sslContext", "needs a url whose scheme has TLS"];
  if (timeout < SHORTEST_TIMEOUT_MS || timeout > LONGEST_TIMEOUT_MS) yield ["timeout", "expected 100ms to 1h"];
  for (const key of ["protocolVersion", "maxPacketSize"] as const) {
    if (protocol !== "mqtt" && bridge[key] !== undefined) yield [key, "is only for MQTT"];
  }
  for (const key of ["secret", "token"] as const) {
    if (protocol !== "webhook" && bridge[key] !== undefined) yield [key, "is only for webhooks"];
  }
  if (token !== undefined && userName !== undefined) yield ["token", "expected a token or a userName, but not both"];
  if (token !== undefined && /[^!-~]/.test(token)) yield ["token", "expected ASCII with no spaces or line ends"];
  if (secret !== undefined && !SIGNING_SECRET.test(secret)) {
    yield ["secret", 'expected whsec_ and then a key in Base64; "openssl rand -base64 32" makes a good one'];
  }
}
