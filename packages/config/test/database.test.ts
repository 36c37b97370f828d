import { expect, test } from "vitest";
import { configFromObject, convertToYaml } from "../src/index.ts";
import { errorOf, findingsOf, load, writeFolder, xml } from "./folder.ts";

const addressOf = (url: string) =>
  configFromObject({ persistenceAdapter: { database: { url } } }).persistenceAdapter.database?.url;
const server = (host: string, port: number) => ({ servers: [{ host, port }] });

test.each([
  ["postgres://db/mq", { kind: "postgresql", ...server("db", 5432), database: "mq", tls: { mode: "prefer" } }],
  ["jdbc:postgresql:mq", { ...server("localhost", 5432), database: "mq" }],
  ["jdbc:postgresql://[::1]:6432/m%20q?currentSchema=s", { ...server("::1", 6432), database: "m q", schema: "s" }],
  ["jdbc:postgresql://a,b:1/mq?targetServerType=primary", { servers: [{ host: "a" }, { host: "b", port: 1 }] }],
  ["postgresql://ada:p@ss%2F:1@db/mq", { ...server("db", 5432), user: "ada", password: "p@ss/:1" }],
  [" jdbc:mysql://db/mq?relaxAutoCommit=true&user=ada&password=a%26b\n", { ...server("db", 3306), password: "a&b" }],
  ["jdbc:mariadb:sequential://a,b/mq", { kind: "mysql", servers: [{ host: "a" }, { host: "b" }] }],
  [
    "postgresql://db:1/mq?host=a,::1&dbname=other",
    {
      servers: [
        { host: "a", port: 1 },
        { host: "::1", port: 1 },
      ],
      database: "other",
    },
  ],
  [
    "postgresql://?host=a,b&port=1,2&dbname=mq",
    {
      servers: [
        { host: "a", port: 1 },
        { host: "b", port: 2 },
      ],
    },
  ],
  ["jdbc:postgresql://db/mq?PGPORT=7&ApplicationName=a+b", { ...server("db", 7), applicationName: "a b" }],
  ["postgresql://%2Frun%2Fpostgresql/mq?password=a+b", { ...server("/run/postgresql", 5432), password: "a+b" }],
  [
    "jdbc:postgresql://db/mq?options=-c+search_path%3Da,b+-c+work_mem%3D1MB",
    { schema: "a,b", serverOptions: "-c work_mem=1MB" },
  ],
  [
    "postgresql://db/mq?options=-csearch_path%3Da%20--search-path%3Db,%5C%20c",
    { schema: "b, c", serverOptions: undefined },
  ],
  ["jdbc:postgresql://db/mq?currentSchema=a&options=-c search_path=b", { schema: "a" }],
  ["jdbc:postgresql://db/mq?channelBinding=require&connectTimeout=5", { channelBinding: "require" }],
  ["jdbc:mysql://db/mq?serverTimezone=UTC&allowPublicKeyRetrieval=true&useUnicode=true", { database: "mq" }],
])("%s is understood", (url, expected) => {
  expect(addressOf(url)).toMatchObject(expected);
});

test.each([
  ["postgresql://db/mq?sslmode=verify-ca&sslfactory=org.postgresql.ssl.DefaultJavaSSLFactory", "verify-ca"],
  ["postgresql://db/mq?ssl=true", "verify-full"],
  ["postgresql://db/mq?ssl=true&sslfactory=org.postgresql.ssl.NonValidatingFactory", "require"],
  ["mysql://db/mq?sslMode=VERIFY_IDENTITY", "verify-full"],
  ["mysql://db/mq?useSSL=false", "disable"],
  ["mysql://db/mq?useSSL=true&requireSSL=true", "require"],
  ["mysql://db/mq?useSSL=true&verifyServerCertificate=true", "verify-ca"],
  ["mariadb://db/mq?useSsl=true", "verify-full"],
  ["postgresql://db/mq?sslrootcert=system", "verify-full"],
  ["mysql://db/mq?useSSL=yes&requireSSL=yes", "require"],
  ["mysql://db/mq?ssl-mode=REQUIRED", "require"],
  ["mariadb://db/mq?sslMode=true", "verify-full"],
  ["mariadb://db/mq?useSsl=true&disableSslHostnameVerification=true", "verify-ca"],
])("%s asks for TLS as %s", (url, mode) => {
  expect(addressOf(`jdbc:${url}`)?.tls.mode).toBe(mode);
});

test.each([
  ["jdbc:oracle:thin:ada/hunter2@db", "and not in oracle"],
  ["hunter2:x@db/mq", "expected a URL"],
  ["postgresql://ada:hunter2@db", "expected a URL"],
  ["postgresql://ada:hunter2/x@db/mq", "write / as %2F"],
  ["postgresql://ada:hunter2%@db/mq", "write it as %25"],
  ["postgresql://ada:hunter2@db:99999/mq", "expected a URL"],
  ["postgresql://ada:hunter2@db/mq?sslmode=yes", "expected an sslmode"],
  ["postgresql://ada:hunter2@db/mq?sslrootcert=/no/such.pem", "/no/such.pem"],
  ["mysql://ada:hunter2@db/mq?trustCertificateKeyStoreUrl=file:a.jks", "trustcertificatekeystoreurl is not supported"],
  ["postgresql://ada:hunter2@db/mq?service=prod", "service is not supported"],
  ["postgresql://ada:hunter2@db/mq?hostaddr=192.0.2.1", "hostaddr is not supported"],
  ["postgresql://ada:hunter2@db/mq?require_auth=scram-sha-256", "require_auth is not supported"],
  ["postgresql://ada:hunter2@db/mq?schema=prod", "schema is not supported"],
  ["postgresql://ada:hunter2@db/mq?gssencmode=require", "supported only as disable"],
  ["postgresql://ada:hunter2@db/mq?target_session_attrs=standby", "supported only as any"],
  ["postgresql://ada:hunter2@db/mq?host=a,b,c&port=1,2", "2 ports for 3 hosts"],
  ["postgresql://ada:hunter2@db/mq?sslmode=verify-ca", "verify-ca needs sslrootcert"],
  ["postgresql://ada:hunter2@db/mq?sslmode=require&sslrootcert=system", "needs verify-full"],
  ["jdbc:postgresql://ada:hunter2@db/mq?sslfactory=com.example.Pinned", "driver's own classes"],
  ["postgresql://db/mq?password=a&hunter2", "write & as %26"],
  ["mysql://ada:hunter2@db/mq?currentSchema=prod", "currentschema is not supported"],
  ["mysql://ada:hunter2@db/mq?sessionVariables=a=1", "sessionvariables is not supported"],
  ["mysql://ada:hunter2@db/mq?useSSL=maybe", "true or false for usessl"],
])("%s is refused, and its password is not repeated", (url, message) => {
  expect(() => addressOf(url)).toThrow(message);
  expect(() => addressOf(url)).not.toThrow("hunter2");
});

test("a table prefix cannot hold SQL", () => {
  const database = { url: "mysql://db/mq", tablePrefix: "a; DROP TABLE b; --" };
  expect(() => configFromObject({ persistenceAdapter: { database } })).toThrow(
    "tablePrefix: expected up to 40 letters",
  );
});

const bean = (className: string, properties: Record<string, string>) => {
  const lines = Object.entries(properties).map(([name, value]) => `<property name="${name}" value="${value}"/>`);
  return `<bean id="ds" class="${className}" destroy-method="close">${lines.join("")}</bean>`;
};
const DBCP = bean("org.apache.commons.dbcp2.BasicDataSource", {
  driverClassName: "com.mysql.jdbc.Driver",
  url: "jdbc:mysql://db/activemq?relaxAutoCommit=true",
  username: "ada",
  password: "hunter2",
  maxTotal: "200",
  connectionProperties: "useSSL=true;cachePrepStmts=true",
});
const withStore = (adapter: string, beans = DBCP) =>
  xml(`<persistenceAdapter>${adapter}</persistenceAdapter>`, "", beans);
const JDBC = '<jdbcPersistenceAdapter dataSource="#ds" cleanupPeriod="0"/>';

test.each([
  [
    "DBCP",
    DBCP,
    { url: { kind: "mysql", database: "activemq", tls: { mode: "require" } }, user: "ada", password: "hunter2" },
  ],
  [
    "HikariCP",
    bean("com.zaxxer.hikari.HikariDataSource", { jdbcUrl: "jdbc:postgresql://db/mq", username: "ada", password: "" }),
    { url: server("db", 5432), user: "ada", password: undefined },
  ],
  [
    "PostgreSQL's own",
    bean("org.postgresql.ds.PGPoolingDataSource", {
      ...{ serverName: "db", databaseName: "mq", portNumber: "0", user: "ada", password: "hunter2" },
      ...{ dataSourceName: "postgres", maxConnections: "10", sslMode: "verify-full" },
    }),
    { url: { kind: "postgresql", ...server("db", 5432), database: "mq", tls: { mode: "verify-full" } }, user: "ada" },
  ],
  [
    "a pool with a schema",
    bean("com.zaxxer.hikari.HikariDataSource", { jdbcUrl: "jdbc:postgresql://db/mq", schema: "Prod" }),
    { url: { schema: '"Prod"' } },
  ],
  [
    "a driver with server options",
    bean("org.postgresql.ds.PGSimpleDataSource", { databaseName: "mq", options: "-c search_path=prod" }),
    { url: { schema: "prod" } },
  ],
])("a data source of %s is read, and converts to YAML that means the same", (_name, beans, expected) => {
  const files = withStore(JDBC, beans);
  const { database } = load(files).persistenceAdapter;
  expect(database).toMatchObject({ ...expected, leaseOnly: false, waitForLock: true, leaseDuration: 3000 });
  expect(load({ "ferrymq.yaml": convertToYaml(writeFolder(files)) }).persistenceAdapter.database).toEqual(database);
  expect(findingsOf(files).join("\n")).not.toContain("hunter2");
});

test("a lease locker gives the lease's length and holder, and statements give the table prefix", () => {
  const adapter = `<jdbcPersistenceAdapter dataSource="#ds" lockKeepAlivePeriod="5000" createTablesOnStartup="false">
    <statements><statements tablePrefix="EU_" binaryDataType="LONGBLOB"/></statements>
    <locker><lease-database-locker lockAcquireSleepInterval="10000" leaseHolderId="a" failIfLocked="true"/></locker>
  </jdbcPersistenceAdapter>`;
  const expected = { tablePrefix: "EU_", leaseDuration: 10_000, leaseHolderId: "a", waitForLock: false };
  expect(load(withStore(adapter)).persistenceAdapter.database).toMatchObject(expected);
});

test("brokers that differ only in the names of their tables keep stores of their own", () => {
  const statements = '<statements messageTableName="EU" lockTableName="EU_LOCK" addMessageStatement="INSERT"/>';
  const adapter = JDBC.replace("/>", `><statements>${statements}</statements></jdbcPersistenceAdapter>`);
  expect(load(withStore(adapter)).persistenceAdapter.database?.tablePrefix).toBe("EU_");
});

test.each(["lease-database-locker", "database-locker"])("a %s on KahaDB keeps the journal, under the lease", (name) => {
  const adapter = `<kahaDB directory="/s"><locker><${name} dataSource="#ds"><statements><statements/></statements></${name}></locker></kahaDB>`;
  const expected = { journal: { directory: "/s" }, database: { leaseOnly: true, user: "ada" } };
  expect(load(withStore(adapter)).persistenceAdapter).toMatchObject(expected);
});

test("a password from Jasypt is opened", () => {
  const database = { url: "mysql://db/mq", password: "ENC(CEActBsWH7Ny19dIztt++sV/GkaSHyra)" };
  const encryption = { password: "harbour-key", algorithm: "PBEWithMD5AndDES" };
  const config = configFromObject({ persistenceAdapter: { database }, encryption });
  expect(config.persistenceAdapter.database?.password).toBe("tide-table");
});

test.each([
  [JDBC, bean("org.apache.derby.jdbc.ClientDataSource", { databaseName: "derbydb" }), "is not a data source for"],
  [JDBC, bean("a.Pool", { url: "jdbc:sqlserver://db;password=hunter2" }), /activemq.xml:1: .* and not in sqlserver$/],
  [JDBC, bean("a.Pool", { url: "jdbc:mysql://db/mq", defaultCatalog: "prod" }), "defaultcatalog is not supported"],
])("%s with %s stops the start", (adapter, beans, message) => {
  expect(errorOf(withStore(adapter, beans))).toMatch(message);
});
