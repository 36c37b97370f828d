import type { Draft, Sourced } from "../element.ts";

/** Where Jetty finds the console's users. */
export type LoginSource =
  | { readonly kind: "none" }
  | { readonly kind: "realm"; readonly file: Sourced | string | undefined }
  /** `entry` names an entry of `login.config`. */
  | { readonly kind: "jaas"; readonly entry: string | undefined };

export interface ConsoleAddress {
  readonly host: Sourced<string> | undefined;
  readonly port: Sourced<string> | undefined;
}

export interface SecureConnector extends ConsoleAddress {
  /** Undefined if the files name no key store that is there. */
  readonly sslContext: Draft | undefined;
  readonly needsClientCertificate: boolean;
  /** Jetty's plain port only sends browsers here. */
  readonly isRedirectedTo: boolean;
}

/** What matters here of Jetty's files, in either of their two formats. */
export interface ConsoleSetup {
  readonly plain: ConsoleAddress | undefined;
  readonly secure: SecureConnector | undefined;
  /** The rules of Jetty's filter on clients' addresses. */
  readonly includedAddresses: readonly string[];
  readonly excludedAddresses: readonly string[];
  /** Undefined if the files do not say, or not in a form that is understood. */
  readonly logins: LoginSource | undefined;
  readonly adminGroups: Sourced | readonly string[] | undefined;
  readonly viewerGroups: Sourced | readonly string[] | undefined;
}

export const UNKNOWN_LOGIN_SERVICE = "FerryMQ cannot ask this for logins; use a HashLoginService or a JAASLoginService";
