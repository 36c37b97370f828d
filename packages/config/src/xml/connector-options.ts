import { protocolsNotOffered, suitesNotOffered } from "../tls/limits.ts";
import { bareOptionName, isJvmOption, isKnownOption, optionSuggestion } from "../uri-options.ts";
import type { Element } from "./element.ts";

const FRAME_LIMIT = "the limit is on the whole frame, wireFormat.maxFrameSize";
const AGREED_TIMES = "the times that the client agrees on apply";
const ALWAYS_CONVERTED = "AMQP bodies are always converted for other protocols, as with transformer=jms";
const AMQP_CREDIT = "AMQP credit follows the room that the broker has";

/** ActiveMQ's options that FerryMQ does otherwise. They are dropped from the URI. */
const DIFFERING_OPTIONS = new Map([
  ["transformer", ALWAYS_CONVERTED],
  ["wireFormat.transformer", ALWAYS_CONVERTED],
  ["subscriptionStrategy", "MQTT sessions have their own backlogs, and use no virtual topics"],
  ["publishDollarTopics", "topics that start with $ are ordinary, but for $SYS"],
  ["prefetch", AMQP_CREDIT],
  ["producerCredit", AMQP_CREDIT],
  ["wireFormat.producerCredit", AMQP_CREDIT],
  ["wireFormat.maxFrameSizeEnabled", "the frame limit always applies"],
  ["wireFormat.allowNonSaslConnections", "an AMQP client may skip SASL wherever no login is needed"],
  ["maxDataLength", FRAME_LIMIT],
  ["wireFormat.maxDataLength", FRAME_LIMIT],
  ["readCheckTime", AGREED_TIMES],
  ["writeCheckTime", AGREED_TIMES],
  ["initialDelayTime", AGREED_TIMES],
  ["keepAliveResponseRequired", AGREED_TIMES],
]);

/** Options that ActiveMQ also takes under another name. */
const OTHER_NAMES = new Map([
  ["transport.maxFrameSize", "wireFormat.maxFrameSize"],
  ["wireFormat.idelTimeout", "wireFormat.idleTimeout"],
]);

/** Those that `wss://` and `https://` hand to Jetty. They would name other certificates, or ask for a client's. */
const JETTY_TLS_OPTION = /^(keyStore|keyPassword|trustStore|auth$|jetty\.config$)/;
/** They tune Jetty, which serves ActiveMQ's `ws://` and `http://`. */
const JETTY_OPTION = /^(websocket|http|jetty)\.|^sni(HostCheck|Required)$/;

/** Turned off, so that a SEND with content-length stays a bytes message and a NACK covers one message. */
const STOMP_OPTIONS_ACTIVEMQ_LACKS = ["textByContentType", "cumulativeNack"];

/** The URI with only the options that FerryMQ acts on. Each of the others leaves a note on the connector. */
export function withKnownOptions(connector: Element, uri: string): string {
  const [address, ...query] = uri.split("?");
  const given = new Map<string, string>();
  for (const [name, value] of new URLSearchParams(query.join("?"))) given.set(usualName(name.trim()), value.trim());
  const kept = new Map([...given].filter(([name, value]) => keepsOption(connector, address, name, value)));

  const isOn = (name: string): boolean => /^true$/i.test(given.get(`transport.${name}`) ?? given.get(name) ?? "");
  if (isOn("verifyHostName") && (isOn("needClientAuth") || isOn("wantClientAuth"))) {
    connector.note("blocks", "option verifyHostName: a client's certificate is not compared with its address", "uri");
  }
  if (address.startsWith("auto")) addProtocolsOptions(connector, given, kept);
  if (/^(stomp|ws|auto)/.test(address)) {
    const unset = STOMP_OPTIONS_ACTIVEMQ_LACKS.filter((name) => !kept.has(name) && !kept.has(`transport.${name}`));
    for (const name of unset) kept.set(`transport.${name}`, "false");
  }
  return [address, [...kept].map(([name, value]) => `${name}=${value}`).join("&")].filter(Boolean).join("?");
}

/** ActiveMQ finds an option's setter by making its first letter a capital, so `NeedClientAuth` works there too. */
function usualName(name: string): string {
  const lowered = name.replace(/(?<=^|\.)[A-Z](?=[^.]*$)/, (letter) => letter.toLowerCase());
  return OTHER_NAMES.get(lowered) ?? lowered;
}

/** On `auto://`, an option may be for one protocol, as in `wireFormat.amqp.maxFrameSize`. */
function withoutProtocol(name: string): string {
  return name.replace(/^wireFormat\.(default|amqp|stomp|mqtt)\./, "wireFormat.");
}

function addProtocolsOptions(connector: Element, given: Map<string, string>, kept: Map<string, string>): void {
  for (const [name, value] of given) {
    const common = withoutProtocol(name);
    if (common === name) continue;
    if (common === "wireFormat.maxFrameSize") {
      // The largest applies, so that no client is refused what it could send before.
      connector.note("differs", `option ${name}: all protocols of a listener share the largest frame limit`, "uri");
      kept.set(common, String(Math.max(Number(value), Number(kept.get(common) ?? 0))));
    } else if (keepsOption(connector, "", common, value)) {
      kept.set(common, value);
    }
  }
}

function keepsOption(connector: Element, address: string, name: string, value: string): boolean {
  const bare = bareOptionName(name);
  const differs = (message: string): void => connector.note("differs", `option ${name}: ${message}`, "uri");
  if (address.startsWith("auto") && withoutProtocol(name) !== name) return false;
  if (bare === "enabledProtocols" || bare === "enabledCipherSuites") {
    const lacking = bare === "enabledProtocols" ? protocolsNotOffered(value) : suitesNotOffered(value);
    if (lacking.length > 0) differs(`these are not offered: ${lacking.join(", ")}`);
    // A list from before TLS 1.2 gets today's versions, which its clients have learnt since.
    return bare === "enabledCipherSuites" || /TLSv1\.[23]/.test(value);
  }
  const difference = DIFFERING_OPTIONS.get(bare);
  if (isJvmOption(name) || bare === "verifyHostName") {
    connector.note("skipped", `option ${name} only concerns Java's sockets`, "uri");
  } else if (isKnownOption(name)) {
    return true;
  } else if (difference !== undefined) {
    differs(difference);
  } else if (name === "wireFormat" && value !== "default") {
    connector.note("blocks", `option ${name}: name the protocol in the scheme instead, as in stomp://`, "uri");
  } else if (/^(wss|https):/.test(address) && JETTY_TLS_OPTION.test(bare)) {
    connector.note("blocks", `option ${name}: use the broker's <sslContext>, and needClientAuth`, "uri");
  } else if (JETTY_OPTION.test(bare)) {
    connector.note("skipped", `option ${name} only concerns Jetty`, "uri");
  } else {
    connector.note("unsupported", `option ${name} does nothing on a listener${optionSuggestion(name)}`, "uri");
  }
  return false;
}
