import { expect, test } from "vitest";
import { parse } from "yaml";
import { configFromObject } from "../src/index.ts";
import { errorOf, load, xml } from "./folder.ts";

const fromXml = (attributes, elements = "") => load(xml(elements, attributes)).replication;

test("a broker replicates only if its XML says that it is a master or a slave", () => {
  expect(fromXml('brokerName="a"')).toBeUndefined();
  expect(fromXml('waitForSlave="true"')).toMatchObject({ waitForSlave: true, port: 62626 });
  expect(fromXml('masterConnectorURI="nio://a:61617?soTimeout=1" shutdownOnMasterFailure="true"')).toMatchObject({
    masterConnector: { remoteURI: "tcp://a:61617" },
    shutdownOnMasterFailure: true,
    port: 62626,
  });
});

test("a slave on its master's machine takes the next port", () => {
  const connector =
    '<services><masterConnector remoteURI="tcp://localhost:61616" userName="u" password="p"/></services>';
  expect(fromXml("", connector)).toMatchObject({ port: 62627, masterConnector: { userName: "u", password: "p" } });
});

test("replicatedLevelDB stops the start, with YAML that does the same by etcd", () => {
  const adapter = `<persistenceAdapter><replicatedLevelDB directory="d" replicas="3" bind="tcp://0.0.0.0:0"
    zkAddress="zoo1:2181,zoo2:2181" zkPath="/activemq/stores" hostname="one"/></persistenceAdapter>`;
  const message = errorOf(xml(adapter));
  const { replication } = configFromObject(parse(message.slice(message.indexOf("\nreplication:"))));
  expect(replication).toMatchObject({
    host: "0.0.0.0",
    advertise: "tcp://one:62626",
    etcd: { endpoints: ["http://zoo1:2379", "http://zoo2:2379"], path: "/activemq/stores" },
  });
});

test.each([
  [{ replication: { secret: "short" } }, "at least 16 characters"],
  [{ replication: { initialRole: "slave" } }, "a slave needs a peer"],
  [{ replication: { peer: "http://a" } }, "expected one address"],
  [{ replication: { peer: "a", etcd: { endpoints: "http://e:2379" } } }, "is for a pair"],
  [{ replication: { etcd: { endpoints: "e:2379" } } }, "such as http://etcd-1:2379"],
  [{ replication: { minCopies: 3 } }, "a pair has only 2 copies"],
  [{ replication: { timeout: 3 } }, "at least 1s"],
  [{ replication: {}, persistent: false }, "this broker has none"],
])("%j is refused", (input, message) => {
  expect(() => configFromObject(input)).toThrow(message);
});

test("encrypted secrets and logins of replication are opened", () => {
  const tideTable = "ENC(CEActBsWH7Ny19dIztt++sV/GkaSHyra)";
  const login = { userName: tideTable, password: tideTable };
  const opened = { userName: "tide-table", password: "tide-table" };
  const read = (replication) => configFromObject({ replication, encryption: { password: "harbour-key" } }).replication;

  expect(read({ etcd: { endpoints: "http://one:2379", ...login } }).etcd).toMatchObject(opened);
  expect(read({ masterConnector: { remoteURI: "one", ...login } }).masterConnector).toMatchObject(opened);
  expect(() => read({ secret: tideTable })).toThrow("replication.secret: expected at least 16 characters");
});

test("a certificate for etcd that cannot be read is a mistake of the configuration", () => {
  const etcd = { endpoints: "https://one:2379", trustStore: "/no/such.pem" };
  expect(() => configFromObject({ replication: { etcd } })).toThrow("replication.etcd.trustStore: cannot read");
});
