import { randomBytes } from "node:crypto";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { Authority } from "../../../test-support/certificates.ts";
import { MIB, numbered } from "../../../test-support/samples.ts";
import { turn } from "../src/turn.ts";
import { connect, startListener } from "./support.ts";

const KIB = 1024;
const authority = new Authority();

describe.each([
  ["TCP", undefined, undefined],
  ["TLS", authority.issueServer(), { ca: authority.cert }],
])("over %s", (_name, tls, secure) => {
  /** What each turn takes from clients that send much and hang up, by a clock that only their bytes move. */
  async function bytesInEachTurn(
    msForEachKib: number,
    { afterRead = (_pipe) => {}, clientCount = 1 } = {},
  ): Promise<number[]> {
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
    const clients = await Promise.all(numbered(clientCount).map(() => connect(broker.port, { secure })));
    await broker.session(clientCount - 1);
    const sent = randomBytes(2 * MIB);
    for (const { socket } of clients) socket.end(sent);
    await Promise.all(clients.map(({ closed }) => closed));
    for (const { chunks } of broker.sessions) expect(Buffer.concat(chunks).equals(sent)).toBe(true);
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
    expect((await bytesInEachTurn(1, { afterRead: pauseBriefly })).length).toBeGreaterThan(100);
  });

  test("input that is slow to handle comes in small pieces, and none is lost", async () => {
    expect(Math.max(...(await bytesInEachTurn(1)))).toBeLessThanOrEqual(16 * KIB);
  });

  test("busy connections share the time of one turn, and each gets a piece even when that is over", async () => {
    // Four pieces of 8 KiB fill a turn. After them each may have the small rest of a read, and one piece of the next.
    const bytes = await bytesInEachTurn(1 / 8, { clientCount: 4 });
    expect(Math.max(...bytes)).toBeLessThanOrEqual((4 + 2 * 4) * 8 * KIB);
  });
});
