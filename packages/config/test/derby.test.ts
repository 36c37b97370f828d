// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the configuration's own placeholders

import { expect, test } from "vitest";
import { temporaryDirectory } from "../../../test-support/files.ts";
import { convertToYaml } from "../src/index.ts";
import { errorOf, findingsOf, load, writeFolder, xml } from "./folder.ts";

const CONF = "${activemq.conf}";
const JDBC = '<jdbcPersistenceAdapter dataSource="#ds"/>';
const source = (className: string, name: string, value: string, id = "ds") =>
  `<bean id="${id}" class="${className}"><property name="${name}" value="${value}"/></bean>`;
const embedded = (name: string) => source("org.apache.derby.jdbc.EmbeddedDataSource", "databaseName", name);
const store = (adapter: string, beans = "") => xml(`<persistenceAdapter>${adapter}</persistenceAdapter>`, "", beans);

test.each([
  [`<jdbcPersistenceAdapter dataDirectory="${CONF}/d"/>`, "", "d/derbydb"],
  [JDBC, embedded(`${CONF}/mq`), "mq"],
  [JDBC, source("a.Pool", "url", `jdbc:derby:${CONF}/mq;create=true`), "mq"],
  [JDBC, source("a.Pool", "jdbcUrl", `jdbc:derby:;databaseName=${CONF}/mq`), "mq"],
])("%s %s uses the journal, unless its database exists", (adapter, beans, folder) => {
  const files = store(adapter, beans);
  const { journal, database } = load(files).persistenceAdapter;
  expect(journal).toEqual({ directory: expect.stringMatching(`/conf/${folder}-journal$`), waitForLock: true });
  expect(database).toBeUndefined();
  expect(findingsOf(files)).toContainEqual(expect.stringMatching(/^differs .* in place of the embedded Derby/));

  const used = { ...files, [`${folder}/service.properties`]: "" };
  expect(errorOf(used)).toContain(`${folder} is ActiveMQ's Derby database`);
  expect(() => convertToYaml(writeFolder(used), {})).toThrow("Derby database");
});

test("a relative database is looked for wherever ActiveMQ may have been started", () => {
  const files = store(JDBC, embedded("derbydb"));
  expect(errorOf({ ...files, "../bin/derbydb/service.properties": "" })).toContain("bin/derbydb is ActiveMQ's Derby");
  const home = temporaryDirectory({ "derbydb/service.properties": "" });
  expect(errorOf(files, { ACTIVEMQ_OPTS: `-Dderby.system.home=${home}` })).toContain(`${home}/derbydb is ActiveMQ's`);
});

test("a journal in front of Derby keeps its directory", () => {
  const files = store('<journaledJDBC dataDirectory="/j" dataSource="#ds"/>', embedded(`${CONF}/mq`));
  expect(load(files).persistenceAdapter.journal.directory).toBe("/j");
  expect(errorOf({ ...files, "mq/service.properties": "" })).toContain("Derby database");
});

test("a lock in Derby becomes the directory's, and one in another database stops the start", () => {
  const locked = (attributes: string) =>
    store(
      `<jdbcPersistenceAdapter dataSource="#ds"><locker><lease-database-locker ${attributes}/></locker></jdbcPersistenceAdapter>`,
      embedded("/nowhere/mq") + source("a.Pool", "url", "jdbc:postgresql://db/mq", "other"),
    );
  expect(load(locked('dataSource="#ds" failIfLocked="true"')).persistenceAdapter.journal.waitForLock).toBe(false);
  expect(errorOf(locked('dataSource="#other"'))).toContain("from another database");
});

test.each(["jdbc:derby://db:1527/mq", "jdbc:derby:mq;restoreFrom=/backup"])("%s stops the start", (url) => {
  expect(errorOf(store(JDBC, source("a.Pool", "url", url)))).toContain("not in derby");
});
