import { once } from "node:events";
import { Duplex } from "node:stream";
import tls from "node:tls";
import { expect, test } from "vitest";
import { Authority } from "../../../test-support/certificates.ts";
import { until } from "../../../test-support/waiting.ts";
import { parseProxyHeader } from "../src/proxy-header.ts";
import { connect, ECHO, startListener } from "./support.ts";

const version2 = (hex) => Buffer.from(`0d0a0d0a000d0a515549540a${hex.replaceAll(" ", "")}`, "hex");
const V1 = "PROXY TCP4 192.0.2.7 192.0.2.1 40000 1883\r\n";
const CLIENT = { address: "192.0.2.7", port: 40000 };
const CLIENT_6 = { address: "2001:db8::7", port: 40000 };
const ADDRESS_6 = "20010db8000000000000000000000007";

test.each([
  ["version 1, IPv4", Buffer.from(V1), CLIENT],
  ["version 1, IPv6", Buffer.from("PROXY TCP6 2001:db8::7 2001:db8::1 40000 1883\r\n"), CLIENT_6],
  ["version 1, unknown client", Buffer.from("PROXY UNKNOWN\r\n"), undefined],
  ["version 2, IPv4", version2("21 11 000c c0000207 c0000201 9c40 075b"), CLIENT],
  ["version 2, with an extension", version2("21 11 0011 c0000207 c0000201 9c40 075b 04 0002 0000"), CLIENT],
  ["version 2, IPv6", version2(`21 21 0024 ${ADDRESS_6} ${ADDRESS_6} 9c40 075b`), CLIENT_6],
  ["version 2, the proxy's own connection", version2("20 00 0000"), undefined],
  ["version 2, no address family", version2("21 00 0000"), undefined],
])("a PROXY header (%s) is read when whole, and not before", (_name, header, client) => {
  for (let length = 1; length < header.length; length++) {
    expect(parseProxyHeader(header.subarray(0, length))).toBeUndefined();
  }
  const verdict = parseProxyHeader(Buffer.concat([header, Buffer.from("payload\r\n")]));
  expect(verdict).toEqual({ value: client, usedBytes: header.length });
});

test.each([
  ["is missing", Buffer.from("CONNECT\n")],
  ["never ends", Buffer.from(`PROXY ${"x".repeat(200)}`)],
  ["has a name for an address", Buffer.from("PROXY TCP4 example.com 192.0.2.1 1 2\r\n")],
  ["has the wrong family", Buffer.from("PROXY TCP6 192.0.2.7 192.0.2.1 1 2\r\n")],
  ["has a port out of range", Buffer.from("PROXY TCP4 192.0.2.7 192.0.2.1 65536 2\r\n")],
  ["has an unknown version", version2("31 11 0000")],
  ["is shorter than its addresses", version2("21 11 0004 c0000207")],
])("a PROXY header that %s is refused", (_name, header) => {
  expect(() => parseProxyHeader(header)).toThrow(/PROXY/);
});

test("the adapter sees the real client, and the bytes behind the header", async () => {
  const { port, session } = await startListener(ECHO, { proxyProtocol: true });
  const client = await connect(port);
  client.socket.end(`${V1}hello`);
  await client.closed;
  expect(client.text()).toBe("hello");
  expect((await session()).pipe.peer).toEqual(CLIENT);
});

test("a listener that expects no PROXY header does not believe one", async () => {
  const { port, session } = await startListener(ECHO);
  const client = await connect(port);
  client.socket.write(V1);
  await until(() => client.text() === V1);
  expect((await session()).pipe.peer).toEqual({ address: "127.0.0.1", port: client.socket.localPort });
});

test("TLS may start in the same packet as the PROXY header", async () => {
  const authority = new Authority();
  const { port, session } = await startListener(ECHO, { proxyProtocol: true, tls: authority.issueServer() });
  const { socket } = await connect(port, { reading: false });
  const prefixes = [Buffer.from(V1)];
  const proxied = new Duplex({
    read() {},
    write: (chunk, _encoding, done) => socket.write(Buffer.concat([...prefixes.splice(0), chunk]), done),
  });
  socket.on("data", (chunk) => proxied.push(chunk));
  const secured = tls.connect({ socket: proxied, ca: authority.cert, servername: "localhost" });
  secured.write("hello");
  expect(String(await once(secured, "data"))).toBe("hello");
  expect((await session()).pipe.peer).toEqual(CLIENT);
});
