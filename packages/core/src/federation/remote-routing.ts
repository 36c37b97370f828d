import type { NetworkView } from "@ferrymq/commands";
import type { RemoteDemand } from "../routing/router.ts";
import type { Migrations } from "./migrations.ts";
import type { Outboxes } from "./outboxes.ts";

/** Shows routing what the network wants: a topic's messages go into the outbox of each broker that has subscribers. */
export function remoteDemandOf(network: NetworkView, outboxes: Outboxes, migrations: Migrations): RemoteDemand {
  return {
    reachesGroup: (key, topic) => network.reachesGroup(key, topic),
    outletOf: (topic) => {
      const exports = network.exportsOf(topic);
      if (exports.length === 0) return undefined;
      const durable = exports.filter(({ isDurable }) => isDurable);
      return {
        wants: (message) => exports.some((target) => target.wants(message) !== undefined),
        add: (message) => outboxes.export(message, exports, migrations.moves),
        storingBacklogs: () => durable.map(({ brokerId }) => outboxes.byBrokerId.get(brokerId)?.backlog),
      };
    },
  };
}
