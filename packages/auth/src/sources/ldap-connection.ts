import net from "node:net";
import tls from "node:tls";
import { Client, type Entry, InvalidCredentialsError, ResultCodeError, type SearchOptions } from "ldapts";
import type { LdapServerSettings } from "./settings.ts";

export type { Entry };

/**
 * The results with which servers refuse a locked or disabled account, or one with no password:
 * constraintViolation, inappropriateAuthentication and unwillingToPerform.
 */
const ACCOUNT_REFUSALS = [19, 48, 53];

/** One connection to a directory. Between uses it is bound as the broker's own account. */
export class LdapConnection {
  readonly #url: URL;
  readonly #settings: LdapServerSettings;
  readonly #client: Client;
  #socket: net.Socket | undefined;

  constructor(url: string, settings: LdapServerSettings) {
    this.#url = new URL(url);
    this.#settings = settings;
    const connect = ((port: number, host: string) => this.#connect(port, host)) as typeof net.connect;
    const isSecure = this.#url.protocol === "ldaps:";
    this.#client = new Client({
      url,
      ...(isSecure ? { createSecureConnection: connect as typeof tls.connect } : { createConnection: connect }),
    });
  }

  get isOpen(): boolean {
    return this.#socket?.writable === true;
  }

  async open(): Promise<void> {
    if (this.#settings.startTls && this.#url.protocol === "ldap:") await this.#client.startTLS(this.#tlsOptions());
    await this.#bindAsBroker();
  }

  close(): void {
    this.#socket?.destroy();
  }

  /** An idle connection keeps no process alive, and closes after this long. */
  rest(forMs: number): void {
    this.#socket?.unref().setTimeout(forMs);
  }

  wake(): void {
    this.#socket?.ref().setTimeout(0);
  }

  async search(base: string, options: SearchOptions): Promise<Entry[]> {
    return (await this.#client.search(base, options)).searchEntries;
  }

  async acceptsPassword(dn: string, password: string): Promise<boolean> {
    let isAccepted = true;
    try {
      await this.#client.bind(dn, password);
    } catch (error) {
      const isRefusal = error instanceof ResultCodeError && ACCOUNT_REFUSALS.includes(error.code);
      if (!isRefusal && !(error instanceof InvalidCredentialsError)) throw error;
      isAccepted = false;
    }
    await this.#bindAsBroker();
    return isAccepted;
  }

  async #bindAsBroker(): Promise<void> {
    const { bindDn = "", bindPassword = "" } = this.#settings;
    try {
      await this.#client.bind(bindDn, bindPassword);
    } catch (error) {
      if (!(error instanceof ResultCodeError)) throw error;
      throw new Error(`it refuses ${bindDn === "" ? "an anonymous bind" : `the bindDn ${bindDn}`}: ${explain(error)}`);
    }
  }

  #connect(port: number, host: string): net.Socket {
    // The library would connect again by itself, and go on without StartTLS and unbound.
    if (this.#socket !== undefined) throw new Error("the connection was closed");
    const isSecure = this.#url.protocol === "ldaps:";
    const socket = isSecure ? tls.connect({ ...this.#tlsOptions(), port }) : net.connect(port, host);
    this.#socket = socket.setNoDelay().on("timeout", () => socket.destroy());
    return socket;
  }

  #tlsOptions(): tls.ConnectionOptions {
    const host = this.#url.hostname.replace(/^\[|\]$/g, "");
    return { host, servername: net.isIP(host) === 0 ? host : undefined, ca: this.#settings.trustedCertificates };
  }
}

/** The library's message is often only a code. */
export function explain(error: Error): string {
  return error instanceof ResultCodeError ? `${error.name} (${error.message.trim()})` : error.message;
}

/** A server may spell an attribute's name in another case than it was asked for. */
export function valuesOf(entry: Entry, attribute: string): string[] {
  const key = Object.keys(entry).find((each) => each.toLowerCase() === attribute.toLowerCase());
  return key === undefined ? [] : [entry[key]].flat().map(String);
}
