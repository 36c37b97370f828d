import path from "node:path";
import type { Authority } from "../../test-support/certificates.ts";
import { temporaryDirectory } from "../../test-support/files.ts";
import { outputOf, requireProgram } from "./programs.ts";

/** The options with which a JVM trusts this authority's certificates. */
export async function jvmOptionsToTrust(authority: Authority): Promise<string[]> {
  const trustStore = path.join(temporaryDirectory(), "trust.p12");
  await outputOf(requireProgram("keytool", "default-jdk-headless"), [
    ...["-importcert", "-noprompt", "-file", authority.certFile],
    ...["-keystore", trustStore, "-storepass", "trust-store"],
  ]);
  return [`-Djavax.net.ssl.trustStore=${trustStore}`, "-Djavax.net.ssl.trustStorePassword=trust-store"];
}
