import { type Log, type Principal, RefusalError } from "@ferrymq/commands";
import type { Applicant, LinkGuard } from "@ferrymq/network";
import type { Setup } from "../setup.ts";

/** What an applicant got in with. */
interface Standing {
  readonly secret?: string;
  readonly principal?: Principal;
}

/** Who may act as a broker. A link carries messages and demand past every permission, so a login alone is not enough. */
export class BrokerGuard implements LinkGuard {
  readonly #setup: () => Setup;
  readonly #audit: Log;
  readonly #announces: (url: string) => boolean;
  /** After a reload, the same applicant is asked about again. */
  readonly #admitted = new WeakMap<Applicant, Standing>();

  constructor(setup: () => Setup, audit: Log, announces: (url: string) => boolean) {
    this.#setup = setup;
    this.#audit = audit;
    this.#announces = announces;
  }

  secretFor(dialledUrl: string): string | undefined {
    return this.#announces(dialledUrl) ? this.#setup().config.authentication.brokerSecret : undefined;
  }

  async admit(applicant: Applicant): Promise<void> {
    const { credentials, peer, hasProvedSecret } = applicant;
    const before = this.#admitted.get(applicant);
    const fields = { address: peer.address, port: peer.port };
    try {
      const standing = hasProvedSecret ? this.#bySecret(before) : await this.#byLogin(applicant, before);
      this.#admitted.set(applicant, standing);
      if (before !== undefined) return;
      const user = standing.principal?.name;
      this.#audit.info({ event: "link", user, bySecret: hasProvedSecret, ...fields }, "Admitted as a broker");
    } catch (error) {
      this.#audit.warn({ event: "link-refused", user: credentials.userName, ...fields }, (error as Error).message);
      throw error;
    }
  }

  #bySecret(before: Standing | undefined): Standing {
    const secret = this.#setup().config.authentication.brokerSecret;
    if (before !== undefined && before.secret !== secret) {
      throw new RefusalError("bad-credentials", "The shared secret has changed");
    }
    return { secret };
  }

  async #byLogin({ credentials, peer }: Applicant, before: Standing | undefined): Promise<Standing> {
    const { authenticator } = this.#setup().guards;
    const principal =
      before?.principal === undefined
        ? await authenticator.authenticate(credentials, peer)
        : authenticator.refresh(before.principal);
    if (principal === undefined) throw new RefusalError("bad-credentials", "Its login no longer holds");

    const { config, guards } = this.#setup();
    const { brokerGroups, brokerSecret } = config.authentication;
    const isOpenToAll = !guards.hasLogins && guards.authorizer === undefined && brokerSecret === undefined;
    if (isOpenToAll || principal.groups.some((group) => brokerGroups.includes(group))) return { principal };
    const who = principal.anonymous ? "A peer with no login" : `User ${principal.name}`;
    const message = `${who} may not act as a broker, which takes a login in one of these groups: ${brokerGroups.join(", ")}`;
    throw new RefusalError("not-authorized", message);
  }
}
