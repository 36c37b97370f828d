import { beforeAll, expect, test } from "vitest";
import { Authority } from "../../test-support/certificates.ts";
import { type BrokerProcess, startBroker } from "../support/broker.ts";
import { type JavaProgram, startJava } from "../support/java.ts";
import { jvmOptionsToTrust } from "../support/java-trust.ts";

/** XStream reads and writes the private fields of exceptions. */
const OPENED_TO_XSTREAM = ["java.base/java.lang", "java.base/java.util", "java.transaction.xa/javax.transaction.xa"];

let java: JavaProgram;
let broker: BrokerProcess;
beforeAll(async () => {
  const authority = new Authority();
  const trust = await jvmOptionsToTrust(authority);
  const { certFile, keyFile } = authority.issueServer();
  const config = {
    transportConnectors: [
      { name: "http", uri: "http://127.0.0.1:0" },
      { name: "https", uri: "https://127.0.0.1:0" },
      { name: "typed", uri: "http://127.0.0.1:0?exceptionPackage=javax.jms" },
    ],
    sslContext: { certificate: certFile, key: keyFile },
    destinationPolicy: [
      { queue: "test.>", deadLetterStrategy: { strategy: "individual" } },
      { queue: "narrow.>", memoryLimit: "100kb", vmQueueCursor: true, advisoryWhenFull: true },
    ],
  };
  [java, broker] = await Promise.all([
    startJava([...OPENED_TO_XSTREAM.map((name) => `--add-opens=${name}=ALL-UNNAMED`), ...trust]),
    startBroker({ config }),
  ]);
  await java.run("HttpTunnel.register", "-");
});

const urlOf = (listener) => `${listener === "https" ? "https" : "http"}://127.0.0.1:${broker.ports[listener]}`;

test.each([
  "Messages.everyBodyTypeArrivesUnchanged",
  "Messages.everyPropertyTypeKeepsItsType",
  "Messages.headersArriveAsSent",
  "Messages.aMessageOfMegabytesArrivesWhole",
  "Acknowledgements.individualAcknowledgeCoversOneMessage",
  "Acknowledgements.onlyWhatTheApplicationSawIsMarkedRedelivered",
  "Acknowledgements.aListenerThatKeepsFailingPoisonsTheMessage",
  "Transactions.sendsAppearOnlyAtCommit",
  "Transactions.preparedBranchesAreRecoveredAfterARestart",
  "Consumers.aSelectorSeesTypedPropertiesAndHeaders",
  "Consumers.prefetchZeroPullsOneMessageAtATime",
  "Consumers.prefetchLimitsWhatAConsumerHolds",
  "Consumers.aGroupStaysWithOneConsumer",
  "Connections.aFullQueueHoldsItsProducerUntilAConsumerMakesRoom",
  "Connections.repliesReachTemporaryDestinations",
  "Connections.advisoriesCarryTheirDataStructures",
])("over http://, %s", async (feature) => {
  expect(await java.run(feature, urlOf("http"), broker)).toBe("passed");
});

test("an https:// client exchanges every type of message", async () => {
  expect(await java.run("Peers.exchangeEveryBodyType", urlOf("https"))).toBe("passed");
});

test("a failover client carries on after a crash", async () => {
  const url = `failover:(${urlOf("http")})?initialReconnectDelay=10&maxReconnectDelay=100`;
  expect(await java.run("Failover.subscriptionsPullsAndTemporaryQueuesAreRestored", url, broker)).toBe("passed");
});

test("the transport asks for a login like any other listener", async () => {
  const guarded = await startBroker({
    config: {
      transportConnectors: [{ name: "http", uri: "http://127.0.0.1:0" }],
      authentication: { users: [{ username: "ann", password: "correct-horse" }] },
    },
  });
  expect(await java.run("Peers.logInOnlyWithThePassword", `http://127.0.0.1:${guarded.ports.http}`)).toBe("passed");
});

test("a refusal is a plain JMSException, unless the listener says that its clients trust the classes of JMS", async () => {
  const feature = "Connections.aClientIdInUseIsRefused";
  expect(await java.run(feature, urlOf("http"))).toMatch(/^failed javax.jms.JMSException: InvalidClientIDException: /);

  await java.run("HttpTunnel.trustJmsClasses", "-");
  expect(await java.run(feature, urlOf("typed"))).toBe("passed");
  expect(await java.run("Consumers.aDurableSubscriptionKeepsWhatItMissedUntilItIsDeleted", urlOf("typed"))).toBe(
    "passed",
  );
  expect(await java.run("Transactions.xaVotesReadOnlyAndNamesUnknownBranches", urlOf("http"))).toBe("passed");
});
