import { existsSync } from "node:fs";
import { revealObfuscated } from "../../jetty-password.ts";
import { splitNames } from "../../schema/values.ts";
import type { Beans } from "../beans.ts";
import { Sourced } from "../element.ts";
import { keyStoreKeys } from "../ssl-context.ts";
import type { SecureConnector } from "./setup.ts";

type Setting = (name: string) => Sourced<string> | undefined;

/** Jetty's `SslContextFactory`, or the connector of Jetty 7 that has the same settings under other names. */
export function readSslFactory(
  setting: Setting,
  beans: Beans,
): Pick<SecureConnector, "sslContext" | "needsClientCertificate"> {
  const firstOf = (names: string[], convert: (text: string) => string): Sourced | undefined => {
    const found = names.map(setting).find((each) => each !== undefined && each.value !== "");
    return found && new Sourced(convert(found.value), found.where);
  };
  const { placeholders } = beans;
  const keyStore = firstOf(["keyStorePath", "keyStore", "keystore", "keyStoreResource"], (path) =>
    placeholders.existingPathOf(path, placeholders.value("activemq.base")),
  );
  const [included, excluded] = ["includeProtocols", "excludeProtocols"].map((name) =>
    splitNames(setting(name)?.value ?? ""),
  );
  const allowsTls12 = !excluded.includes("TLSv1.2") && included.join() !== "TLSv1.3";
  const isFound = keyStore !== undefined && existsSync(String(keyStore.value));
  const sslContext = isFound && {
    ...keyStoreKeys(keyStore, beans),
    keyStorePassword: firstOf(["keyStorePassword", "password"], revealObfuscated),
    keyStoreKeyPassword: firstOf(["keyManagerPassword", "keyPassword"], revealObfuscated),
    keyAlias: firstOf(["certAlias"], (alias) => alias),
    minVersion: allowsTls12 ? undefined : "TLSv1.3",
  };
  return {
    sslContext: sslContext || undefined,
    needsClientCertificate: setting("needClientAuth")?.value.toLowerCase() === "true",
  };
}
