import { takesLinks } from "./listener-uri.ts";
import type { KeyProblem } from "./problems.ts";
import type { Config } from "./schema/config.ts";
import type { NetworkConnectorConfig } from "./schema/network.ts";

export function* networkProblems({ networkConnectors, transportConnectors }: Config): Iterable<KeyProblem> {
  for (const [index, listener] of transportConnectors.entries()) {
    if (listener.discovery !== undefined && !takesLinks(listener)) {
      const message = `only tcp://, ssl:// and auto listeners can be announced, and this is ${listener.scheme}://`;
      yield { path: ["transportConnectors", index, "discoveryUri"], message };
    }
  }
  const seen = new Set<string>();
  for (const [index, connector] of networkConnectors.entries()) {
    const path = ["networkConnectors", index];
    for (const target of targetsOf(connector)) {
      const link = `"${connector.name}" to ${target}`;
      if (seen.has(link)) {
        yield { path, message: `there are two links named ${link}; give each connector its own name` };
      }
      seen.add(link);
    }
    if (connector.link.drain && !connector.link.duplex)
      yield { path: [...path, "drain"], message: "needs duplex: true" };
    if (connector.password !== undefined && connector.userName === undefined) {
      yield { path: [...path, "password"], message: "needs a userName" };
    }
  }
}

function targetsOf({ discovery }: NetworkConnectorConfig): string[] {
  if (discovery.kind === "multicast") return [`the multicast group "${discovery.group.group}"`];
  return discovery.targets.map((addresses) => addresses.map(({ url }) => url).join(","));
}
