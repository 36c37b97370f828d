import { homedir } from "node:os";
import { resolve } from "node:path";
import type { z } from "zod";
import { bridgeProblems } from "./bridge-checks.ts";
import { mapTexts, schemaAt } from "./json-schema.ts";
import { networkProblems } from "./network-checks.ts";
import { ConfigError, describeKeyPath, type KeyPath, type KeyProblem, type Whereabouts } from "./problems.ts";
import { type Config, configSchema } from "./schema/config.ts";
import type { ListenerConfig } from "./schema/listener.ts";
import { suggestion } from "./suggest.ts";

/** Where a configuration came from. */
export interface Origin {
  /** Relative paths start here. */
  readonly directory: string;
  /** The place of the key, or of the nearest one above it that the file has. */
  locate(path: KeyPath): Whereabouts;
}

export const IN_CODE: Origin = { directory: ".", locate: () => ({}) };

/** Checks an object in the shape of the YAML file, and throws a `ConfigError` with all that is wrong. Reads no file. */
export function parseConfig(input: unknown, origin: Origin): Config {
  const withFullPaths = mapTexts(input, (text, path) => {
    if (text === "" || schemaAt(path)?.["x-kind"] !== "path") return text;
    return resolve(origin.directory, text.replace(/^~(?=\/)/, homedir));
  });
  const result = configSchema.safeParse(withFullPaths, { reportInput: true });
  if (!result.success) throw errorFor(result.error.issues.flatMap(explain), origin);

  const config = { ...result.data, dataDirectory: result.data.dataDirectory ?? resolve("data") };
  const problems = [
    ...listenerProblems(config),
    ...storeProblems(config),
    ...networkProblems(config),
    ...bridgeProblems(config.bridges),
  ];
  if (problems.length > 0) throw errorFor(problems, origin);
  return { ...config, transportConnectors: withDistinctNames(config.transportConnectors) };
}

export function whereabouts(path: KeyPath, origin: Pick<Origin, "locate">): Whereabouts {
  return { key: describeKeyPath(path), ...origin.locate(path) };
}

function errorFor(problems: readonly KeyProblem[], origin: Origin): ConfigError {
  const placed = problems.map(({ path, message }) => ({ ...whereabouts(path, origin), message }));
  return new ConfigError(placed.sort((a, b) => (a.place?.line ?? 0) - (b.place?.line ?? 0)));
}

function explain(issue: z.core.$ZodIssue): KeyProblem[] {
  const { path } = issue;
  const keys = Object.keys(schemaAt(path)?.properties ?? {});
  switch (issue.code) {
    case "unrecognized_keys":
      // In `{ password: a,b }` the stray key is the rest of a password, so it is not repeated.
      if (issue.keys.some((key) => issue.input?.[key] === null)) {
        return [{ path, message: "has an unknown key with no value; put quotes around a value that holds a comma" }];
      }
      return issue.keys.map((key) => ({
        path: [...path, key],
        message: `there is no such key${suggestion(key, keys) || whereItBelongs(key) || `; expected one of ${keys.join(", ")}`}`,
      }));
    case "invalid_type": {
      const expected = issue.expected === "array" ? "a list" : `a map with keys such as ${keys.slice(0, 3).join(", ")}`;
      return [{ path, message: `${issue.input === undefined ? "is missing; " : ""}expected ${expected}` }];
    }
    case "too_small":
      return [{ path, message: "expected at least one item" }];
    default:
      return [{ path, message: issue.message }];
  }
}

/** Suggests where a key belongs, if it is spelt right but indented wrongly. */
function whereItBelongs(key: string): string {
  const sections = schemaAt([])?.properties ?? {};
  if (Object.hasOwn(sections, key)) return "; it belongs at the top level";
  const home = Object.entries(sections).find(([, node]) => Object.hasOwn((node.items ?? node).properties ?? {}, key));
  return home === undefined ? "" : `; it belongs under ${home[0]}`;
}

function* storeProblems({ replication, persistent, persistenceAdapter }: Config): Iterable<KeyProblem> {
  const usesJournal = persistent && persistenceAdapter.database === undefined;
  if (replication !== undefined && !usesJournal) {
    yield { path: ["replication"], message: "copies the journal, and this broker has none" };
  }
  if (!persistent && persistenceAdapter.database !== undefined) {
    yield { path: ["persistenceAdapter", "database"], message: "would hold nothing, because persistent is false" };
  }
}

function* listenerProblems(config: Config): Iterable<KeyProblem> {
  for (const [index, listener] of config.transportConnectors.entries()) {
    const message = listenerProblem(listener, config.transportConnectors.slice(0, index), config);
    if (message !== undefined) yield { path: ["transportConnectors", index], message };
    for (const key of keysWithoutEffect(listener)) {
      yield { path: ["transportConnectors", index, key], message: `has no effect on ${listener.scheme}://` };
    }
  }
}

/** Whoever set one of these would believe in a protection that the listener does not give. */
function* keysWithoutEffect(listener: ListenerConfig): Iterable<keyof ListenerConfig> {
  const { protocol, transport } = listener;
  if (listener.sslContext !== undefined && transport !== "tls") yield "sslContext";
  if (listener.webSocket !== undefined && protocol !== "websocket") yield "webSocket";
  if (listener.proxyProtocol && transport === "udp") yield "proxyProtocol";
  if (listener.maxInactivity > 0 && (transport === "udp" || protocol === "rest")) yield "maxInactivity";
}

function listenerProblem(listener: ListenerConfig, earlier: ListenerConfig[], config: Config): string | undefined {
  if (listener.name !== listener.scheme && earlier.some((other) => other.name === listener.name)) {
    return `another listener is also named "${listener.name}"`;
  }
  if (listener.transport !== "tls") {
    return listener.clientAuth === "none"
      ? undefined
      : `client certificates need TLS, which ${listener.scheme}:// lacks`;
  }
  const context = listener.sslContext ?? config.sslContext;
  if (!context?.certificate && !context?.keyStore) {
    return `${listener.scheme}:// needs an sslContext with the broker's certificate`;
  }
  if (listener.clientAuth !== "none" && context.trustStore === undefined) {
    return "client certificates need a trustStore in the sslContext";
  }
  return undefined;
}

/** Unnamed listeners of one scheme become `mqtt`, `mqtt-2` and so on. */
function withDistinctNames(listeners: readonly ListenerConfig[]): ListenerConfig[] {
  return listeners.map((listener, index) => {
    const namesakes = listeners.slice(0, index).filter((other) => other.name === listener.name).length;
    return namesakes === 0 ? listener : { ...listener, name: `${listener.name}-${namesakes + 1}` };
  });
}
