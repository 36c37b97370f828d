import { RefusalError } from "@ferrymq/commands";
import { FakeClock } from "@ferrymq/commands/testing";
import { expect, test, vi } from "vitest";
import { acceptLink } from "../src/link/index.ts";
import { joinParts } from "../src/wire/bytes.ts";
import { FrameDecoder } from "../src/wire/decoder.ts";
import { plainEncoder } from "../src/wire/encoder.ts";
import { PLAIN_FORMAT } from "../src/wire/schema.ts";

test("a bridge whose maxFrameSize has no room for its refusal is only hung up on", async () => {
  const clock = new FakeClock();
  const pipe = { write: vi.fn(), pause() {}, resume() {}, close: vi.fn() };
  const terms = { ...PLAIN_FORMAT, maxFrameBytes: 20 };
  const info = { duplex: false, networkProperties: null };
  const admit = vi.fn().mockRejectedValue(new RefusalError("bad-credentials", "This broker needs a login"));
  const host = { clock, federation: { brokerId: "ferry" } };
  const link = acceptLink({ info, pipe, terms, decoder: new FrameDecoder(1024) }, admit, host);

  link.onData(joinParts(plainEncoder.encode({ kind: "connectionInfo", clientId: "NC_old_outbound" })));
  await new Promise(setImmediate);
  expect([admit, pipe.write, pipe.close].map(({ mock }) => mock.calls.length)).toEqual([1, 0, 1]);
});
