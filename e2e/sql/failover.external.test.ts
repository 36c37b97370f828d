import { beforeAll, expect } from "vitest";
import { Group, untilStatus } from "../ha/group.ts";
import { cutOff, describeFailover, killed, pausedUntilReplaced } from "../ha/suite.ts";
import { BrokerProcess } from "../support/broker.ts";
import { DATABASES, type DatabaseServer } from "../support/databases.ts";
import { type JavaProgram, startJava } from "../support/java.ts";
import { Relay } from "../support/relay.ts";

let javaProgram: JavaProgram;
beforeAll(async () => {
  javaProgram = await startJava();
});

for (const { name, start } of DATABASES) {
  let server: DatabaseServer;

  describeFailover(`two brokers on ${name}`, {
    async start() {
      server = await start();
      const database = await server.newDatabase();
      const relays = [await Relay.open(server.port), await Relay.open(server.port)];
      const brokers = relays.map(({ port }) => {
        const config = { persistenceAdapter: { database: { ...server.config(database, port), leaseDuration: "2s" } } };
        return new BrokerProcess({ admin: true, config });
      });
      return new Group(
        brokers,
        { role: "standby", detail: expect.stringContaining("holds the lease") },
        relays.map((relay) => [relay]),
      ).start();
    },
    java: () => javaProgram,
    faults: {
      "the master is killed": killed,
      "the master is paused, replaced and resumed": pausedUntilReplaced,
      "the master is cut off from the database": cutOff,

      async "the database crashes and is started at once"() {
        await server.restart();
      },

      async "the database is away for longer than the lease"({ master }) {
        await server.crash();
        await untilStatus(master, { role: "standby" });
        await server.start();
      },
    },
  });
}
