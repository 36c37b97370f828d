import path from "node:path";
import { expect, test } from "vitest";
import { readActiveMqStores } from "../src/index.ts";
import { writeFolder, xml } from "./folder.ts";

const DATA_SOURCE = `<bean id="ds" class="org.apache.commons.dbcp2.BasicDataSource">
  <property name="url" value="jdbc:postgresql://db/amq"/><property name="username" value="ann"/></bean>`;

const storesOf = (adapter: string, attributes = "") =>
  readActiveMqStores(
    writeFolder(xml(`<persistenceAdapter>${adapter}</persistenceAdapter><noSuchThing/>`, attributes, DATA_SOURCE)),
    {},
  );

test("the stores of a file that could not be run are found, with ActiveMQ's defaults", () => {
  expect(storesOf("", 'brokerName="a b" dataDirectory="/var/amq"')).toEqual({
    messages: { kind: "kahaDB", directory: "/var/amq/a_b/KahaDB" },
    schedulerDirectory: "/var/amq/a_b/scheduler",
  });
  const adapter =
    '<kahaDB directory="log" indexDirectory="/fast"><locker><shared-file-locker directory="/nfs"/></locker></kahaDB>';
  expect(storesOf(adapter, 'schedulerDirectory="/jobs"')).toEqual({
    messages: { kind: "kahaDB", directory: path.resolve("log"), indexDirectory: "/fast" },
    lockDirectory: "/nfs",
    schedulerDirectory: "/jobs",
  });
});

test("tables keep their prefix and their own names, and a KahaDB's lock may be in one", () => {
  const statements = '<statements><statements tablePrefix="mq." messageTableName="ORDERS"/></statements>';
  const { messages, lockTables } = storesOf(
    `<jdbcPersistenceAdapter dataSource="#ds">${statements}</jdbcPersistenceAdapter>`,
  );
  const database = { user: "ann", url: { database: "amq" } };
  expect(messages.tables).toMatchObject({ database, messages: "mq.ORDERS", subscriptions: "mq.ACTIVEMQ_ACKS" });
  expect(lockTables.lock).toBe("mq.ACTIVEMQ_LOCK");

  const leased = storesOf('<kahaDB><locker><lease-database-locker dataSource="#ds"/></locker></kahaDB>');
  expect(leased.lockTables).toMatchObject({ database, lock: "ACTIVEMQ_LOCK" });
});

test.each([
  ["<levelDB/>", "only KahaDB, mKahaDB and JDBC can"],
  ["<jdbcPersistenceAdapter/>", "names no PostgreSQL, MySQL or MariaDB database"],
  [
    '<jdbcPersistenceAdapter dataSource="#ds"><statements><statements lockTableName="a; b"/></statements></jdbcPersistenceAdapter>',
    "is not a plain name",
  ],
])("%s cannot be imported", (adapter, reason) => {
  expect(() => storesOf(adapter)).toThrow(reason);
});
