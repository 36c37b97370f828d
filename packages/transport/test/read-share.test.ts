import { randomBytes } from "node:crypto";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { Authority } from "../../../test-support/certificates.ts";
import { MIB } from "../../../test-support/samples.ts";
import { turn } from "../src/turn.ts";
import { connect, startListener } from "./support.ts";

const KIB = 1024;
const authority = new Authority();

describe.each([
  ["TCP", undefined, undefined],
  ["TLS", authority.issueServer(), { ca: authority.cert }],
])("over %s", (_name, tls, secure) => {
  /** What each turn takes from a client that sends much and hangs up, by a clock that only its bytes move. */
  async function bytesInEachTurn(msForEachKib: number, afterRead = (_pipe) => {}): Promise<number[]> {
    let now = performance.now();
    vi.spyOn(performance, "now").mockImplementation(() => now);
    onTestFinished(() => void vi.restoreAllMocks());
    const bytesByTurn = new Map<number, number>();
    const onData = (pipe, chunk) => {
      afterRead(pipe);
      now += (msForEachKib * chunk.length) / KIB;
      bytesByTurn.set(turn.number, (bytesByTurn.get(turn.number) ?? 0) + chunk.length);
    };
    const broker = await startListener({ onData }, { tls });
    const client = await connect(broker.port, { secure });
    const server = await broker.session();
    const sent = randomBytes(2 * MIB);
    client.socket.end(sent);
    await client.closed;
    expect(Buffer.concat(server.chunks).equals(sent)).toBe(true);
    return [...bytesByTurn.values()];
  }

  test("a connection gets only its share of bytes in a turn", async () => {
    expect(Math.max(...(await bytesInEachTurn(0)))).toBeLessThanOrEqual(320 * KIB);
  });

  test("a connection that is paused in a slow read, and resumed in the same turn, reads on", async () => {
    const pauseBriefly = (pipe) => {
      pipe.pause();
      queueMicrotask(() => pipe.resume());
    };
    expect((await bytesInEachTurn(1, pauseBriefly)).length).toBeGreaterThan(100);
  });

  test("input that is slow to handle comes in small pieces, and none is lost", async () => {
    expect(Math.max(...(await bytesInEachTurn(1)))).toBeLessThanOrEqual(16 * KIB);
  });
});
