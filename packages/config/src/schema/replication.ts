import { z } from "zod";
import { duration, flag, integer, names, oneOf, path, secret, text, value } from "./values.ts";

export const REPLICATION_PORT = 62_626;
/** A master and its eight slaves. */
const MAX_COPIES = 9;

/** Comes out as `tcp://host:port` or `ssl://host:port`, without ActiveMQ's options. */
function brokerAddress(defaultPort: number): z.ZodType<string, string> {
  return value({
    name: "address",
    expected: `one address such as tcp://broker-2:${defaultPort}, or ssl://broker-2:${defaultPort}`,
    jsonTypes: ["string"],
    read(input) {
      const uri = input.includes("://") ? input.trim() : `tcp://${input.trim()}`;
      if (!URL.canParse(uri)) return undefined;
      const { protocol, hostname, port } = new URL(uri);
      if (!/^(tcp|nio|ssl|nio\+ssl):$/.test(protocol) || hostname === "") return undefined;
      return `${protocol.includes("ssl") ? "ssl" : "tcp"}://${hostname}:${port || defaultPort}`;
    },
  });
}

const atLeastOneSecond = duration.refine((ms) => ms >= 1000, { error: "expected at least 1s" });

const etcd = z.strictObject({
  endpoints: names
    .refine((urls) => urls.length > 0 && urls.every((url) => /^https?:\/\//.test(url) && URL.canParse(url)), {
      error: "expected addresses such as http://etcd-1:2379",
    })
    .describe("The client addresses of etcd's members, such as `http://etcd-1:2379`."),
  path: text.prefault("/ferrymq").describe("Begins the keys. Each group of brokers needs its own."),
  leaseDuration: atLeastOneSecond.prefault("3s").describe("How long after a master's death a slave takes over."),
  userName: text.optional().describe("If etcd asks for a login."),
  password: secret.optional().describe("That user's password."),
  trustStore: path.optional().describe("With `https`: the authorities that sign etcd's certificates, as PEM."),
  certificate: path.optional().describe("With `https`: a client certificate, as PEM."),
  key: path.optional().describe("Its private key, as PEM."),
});

const masterConnector = z.strictObject({
  remoteURI: brokerAddress(61_616).describe("The master's `tcp://` or `ssl://` listener."),
  userName: text.optional().describe("A user of the master, in one of its `authentication.brokerGroups`."),
  password: secret.optional().describe("That user's password."),
});

export const replication = z
  .strictObject({
    host: text
      .optional()
      .describe("Where the other brokers connect. Unset, the host of the first `tcp`, `ssl` or `auto` listener."),
    port: integer(0, 65_535).prefault(REPLICATION_PORT).describe("The replication port."),
    tls: flag
      .optional()
      .describe("Serve it with `sslContext`. Unset, it is as for the first `tcp`, `ssl` or `auto` listener."),
    advertise: brokerAddress(REPLICATION_PORT)
      .optional()
      .describe(
        "The address that the other brokers are told to use, if it is not the one that this broker listens on.",
      ),
    secret: secret.optional().describe("The same on every broker, and at least 16 characters. Needed off loopback."),
    timeout: atLeastOneSecond.prefault("3s").describe("This much silence ends a link between two brokers."),
    minCopies: integer(1, MAX_COPIES)
      .optional()
      .describe(
        "Persistent sends wait while fewer brokers than this, the master included, are in step. Unset, 2 once three have been in step together, else 1.",
      ),
    waitForSlave: flag.prefault(false).describe("After its start, a master serves only once a slave is in step."),
    shutdownOnMasterFailure: flag.prefault(false).describe("A slave stops where it would have taken over."),
    initialRole: oneOf("master", "slave")
      .optional()
      .describe("In a pair: what this broker is at its very first start. Unset, `slave` if it names the other broker."),
    peer: brokerAddress(REPLICATION_PORT).optional().describe("In a pair: the other broker's replication port."),
    masterConnector: masterConnector.optional().describe("In a pair, instead of `peer` and `secret`: ActiveMQ's way."),
    etcd: etcd.optional().describe("Lets etcd elect the master, among any number of brokers."),
  })
  .check(({ value: keys, issues }) => {
    const complain = (key: string, message: string): void => {
      issues.push({ code: "custom", message, input: keys, path: [key] });
    };
    for (const key of ["initialRole", "peer", "masterConnector"] as const) {
      if (keys.etcd !== undefined && keys[key] !== undefined) {
        complain(key, "is for a pair; here etcd finds the master");
      }
    }
    if (keys.etcd === undefined && (keys.minCopies ?? 1) > 2) complain("minCopies", "a pair has only 2 copies");
    if (keys.initialRole === "slave" && keys.peer === undefined && keys.masterConnector === undefined) {
      complain("initialRole", "a slave needs a peer or a masterConnector");
    }
  });

export type ReplicationConfig = z.output<typeof replication>;
