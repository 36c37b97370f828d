import net from "node:net";
import { expect, onTestFinished, test, vi } from "vitest";
import { Authority } from "../../../test-support/certificates.ts";
import { reservePort } from "../../../test-support/ports.ts";
import { until } from "../../../test-support/waiting.ts";
import { dial } from "../src/index.ts";
import { baseSettings, connect, ECHO, recordingProtocol, startListener } from "./support.ts";

const authority = new Authority();

async function dialPort(port, more = {}) {
  const caller = recordingProtocol("caller");
  const abort = new AbortController();
  onTestFinished(() => abort.abort());
  await dial({ ...baseSettings().settings, port, signal: abort.signal, ...more }, caller.accept);
  return { session: caller.sessions[0], abort };
}

test("bytes cross a dialled pipe both ways, and its signal closes it", async () => {
  const { port, session: accepted } = await startListener(ECHO);
  const { session, abort } = await dialPort(port);
  session.pipe.write(Buffer.from("hello"));
  await until(() => session.text() === "hello");
  abort.abort();
  const far = await accepted();
  await until(() => session.events.includes("close") && far.events.includes("close"));
});

test("a closed port is named in the error", async () => {
  const port = await reservePort();
  await expect(dialPort(port)).rejects.toThrow(`Cannot connect to port ${port} of 127.0.0.1: nothing listens there`);
});

test("each side of a TLS pipe learns the other's certificate", async () => {
  const tls = { ...authority.issueServer(), ca: authority.cert, clientCertificate: "required" };
  const { port, session: accepted } = await startListener(ECHO, { tls });
  const { session } = await dialPort(port, { tls: { ca: authority.cert, ...authority.issueClient("caller") } });
  expect(session.pipe.peer.certificate).toBeDefined();
  expect((await accepted()).pipe.peer.certificate.commonName).toBe("caller");
});

test("a server that no trusted authority signed is refused, even if host names are not checked", async () => {
  const { port } = await startListener(ECHO, { tls: new Authority("Another").issueServer() });
  const tls = { ca: authority.cert, verifyHostName: false };
  await expect(dialPort(port, { tls })).rejects.toThrow(/certificate/);
});

test("a peer that does not answer is given up after 10 s, or when the caller says", async () => {
  const server = net.createServer((socket) => socket.resume()).listen(0, "127.0.0.1");
  onTestFinished(() => void server.close());
  const { port } = await until(() => server.address());

  // Nothing is awaited under the fake clock, so that no other timer of this process can land on it.
  vi.useFakeTimers({ toFake: ["setTimeout"] });
  const dialling = dialPort(port, { tls: {} });
  const timersLeft = [9999, 1].map((stepMs) => vi.advanceTimersByTime(stepMs).getTimerCount());
  vi.useRealTimers();

  expect(timersLeft).toEqual([1, 0]);
  await expect(dialling).rejects.toThrow("it did not answer within 10000 ms");
  await expect(dialPort(port, { tls: {}, timeoutMs: 50 })).rejects.toThrow("it did not answer within 50 ms");
});

test("a client that waits to be greeted gets the listener's greeting protocol", async () => {
  const protocols = [recordingProtocol("alpha"), recordingProtocol("beta")];
  const protocol = recordingProtocol("greeter", { onAccept: (pipe) => pipe.write(Buffer.from("hello")) });
  const { port } = await startListener({}, { protocols, greeting: { protocol, afterMs: 20 } });
  const client = await connect(port);
  await until(() => client.text() === "hello");
});
