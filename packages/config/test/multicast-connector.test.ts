import { expect, test } from "vitest";
import { errorOf, load, xml } from "./folder.ts";

const withListeners = (...uris: string[]) =>
  xml(`<networkConnectors><multicastNetworkConnector name="m" networkTTL="2"
    remoteURI="multicast://224.1.2.3:6255?timeToLive=3&amp;useLocalHost=false"/></networkConnectors>
    <transportConnectors>${uris.map((uri) => `<transportConnector uri="${uri}"/>`).join("")}</transportConnectors>`);

test("a multicastNetworkConnector finds brokers at its address, and announces a listener there", () => {
  const config = load(withListeners("stomp://localhost:1", "nio://localhost:2", "tcp://localhost:3"));
  const group = { address: "224.1.2.3", port: 6255, group: "default", timeToLive: 3 };
  expect(config.networkConnectors).toMatchObject([
    { name: "m", discovery: { kind: "multicast", group }, link: { messageTTL: 2 } },
  ]);
  expect(config.transportConnectors.map(({ discovery }) => discovery)).toMatchObject([undefined, group, undefined]);
});

test("with no listener that brokers could dial, it stops the start", () => {
  expect(errorOf(withListeners("stomp://localhost:1"))).toContain("for other brokers to dial");
});
