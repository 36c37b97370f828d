import { ResultCodeError } from "ldapts";
import { withDeadline } from "./deadline.ts";
import { explain, LdapConnection } from "./ldap-connection.ts";
import { describeError, type SourceContext } from "./login-source.ts";
import type { LdapServerSettings } from "./settings.ts";

/** Short enough that no firewall has silently dropped the connection. */
const IDLE_CONNECTION_MS = 30_000;

type Work<Result> = (connection: LdapConnection) => Promise<Result>;

/** Connections to one of a directory's servers. Each serves one caller at a time, since a bind changes whose it is. */
export class LdapPool {
  readonly #settings: LdapServerSettings;
  readonly #context: SourceContext;
  /** The server that is tried first comes first. */
  #urls: readonly string[];
  #idle: LdapConnection[] = [];

  constructor(settings: LdapServerSettings, context: SourceContext) {
    this.#settings = settings;
    this.#context = context;
    this.#urls = settings.url;
  }

  async use<Result>(signal: AbortSignal, work: Work<Result>): Promise<Result> {
    this.#idle = this.#idle.filter(({ isOpen }) => isOpen);
    const idle = this.#idle.pop();
    try {
      return await this.#run(idle ?? (await this.#open(signal)), signal, work);
    } catch (error) {
      if (error instanceof ResultCodeError) throw new Error(explain(error));
      if (idle === undefined) throw error;
      // The server has closed its idle connections or stopped answering, so the others are no better.
      for (const other of this.#idle.splice(0)) other.close();
      signal.throwIfAborted();
      return this.use(signal, work);
    }
  }

  async #run<Result>(connection: LdapConnection, signal: AbortSignal, work: Work<Result>): Promise<Result> {
    const close = (): void => connection.close();
    signal.addEventListener("abort", close);
    try {
      connection.wake();
      const result = await work(connection);
      connection.rest(IDLE_CONNECTION_MS);
      this.#idle.push(connection);
      return result;
    } catch (error) {
      close();
      throw error;
    } finally {
      signal.removeEventListener("abort", close);
    }
  }

  /** Each server gets its share of the time, and one that fails goes to the back. */
  async #open(signal: AbortSignal): Promise<LdapConnection> {
    const urls = this.#urls;
    const problems: string[] = [];
    for (const url of urls) {
      const connection = new LdapConnection(url, this.#settings);
      try {
        await withDeadline(this.#context.clock, this.#settings.timeout / urls.length, signal, () => connection.open());
        return connection;
      } catch (error) {
        connection.close();
        problems.push(`${url}: ${describeError(error as Error)}`);
        this.#urls = [...this.#urls.filter((other) => other !== url), url];
        signal.throwIfAborted();
      }
    }
    throw new Error(problems.join("; "));
  }
}
