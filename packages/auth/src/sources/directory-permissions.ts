import { isDeepStrictEqual } from "node:util";
import type { Authorizer, Timer } from "@ferrymq/commands";
import { type AccessRules, RuleAuthorizer } from "../authorizer.ts";
import type { DirectoryRules } from "./ldap-permissions.ts";
import { describeError, type SourceContext } from "./login-source.ts";
import type { LdapPermissionSettings } from "./settings.ts";

const RETRY_MS = 5000;
const MAX_IGNORED_SHOWN = 20;

/** Keeps a copy of the permissions in a directory up to date. While the directory is down, the last copy holds. */
export class DirectoryPermissions {
  /** Undefined until they have first been read. */
  #rules: DirectoryRules | undefined;
  readonly #context: SourceContext;
  readonly #onChange: () => void;
  #settings: LdapPermissionSettings | undefined;
  #prepared: { readonly settings: LdapPermissionSettings; readonly rules: DirectoryRules } | undefined;
  #timer: Timer | undefined;
  #announceReady: () => void = () => {};
  /** Resolves once the first `follow` has led to a copy, or none is needed. */
  readonly ready = new Promise<void>((resolve) => {
    this.#announceReady = resolve;
  });

  constructor(context: SourceContext, onChange: () => void) {
    this.#context = context;
    this.#onChange = onChange;
    context.stop.addEventListener("abort", () => this.follow(undefined));
  }

  /** The configuration's rules, and the directory's as they are whenever it is asked. */
  addedTo(listed: AccessRules): Authorizer {
    let builtFrom: DirectoryRules | undefined;
    let authorizer = new RuleAuthorizer(listed);
    const current = (): Authorizer => {
      const rules = this.#rules;
      if (rules === undefined || rules === builtFrom) return authorizer;
      builtFrom = rules;
      authorizer = new RuleAuthorizer({
        ...listed,
        entries: [...(listed.entries ?? []), ...rules.entries],
        tempDestinations: [...(listed.tempDestinations ?? []), ...rules.tempDestinations],
      });
      return authorizer;
    };
    return {
      allows: (...request) => current().allows(...request),
      allowsClientId: (...request) => current().allowsClientId(...request),
    };
  }

  /** Reads ahead of `follow`, so that a reload has no moment without rules. Rejects if the directory cannot be read. */
  async prepare(settings: LdapPermissionSettings | undefined): Promise<void> {
    if (settings === undefined || isDeepStrictEqual(settings, this.#settings)) return;
    this.#prepared = { settings, rules: await this.#read(settings) };
  }

  follow(settings: LdapPermissionSettings | undefined): void {
    const prepared = isDeepStrictEqual(settings, this.#prepared?.settings) ? this.#prepared?.rules : undefined;
    this.#prepared = undefined;
    this.#timer?.cancel();
    this.#settings = settings;
    if (settings === undefined) {
      this.#rules = undefined;
      this.#announceReady();
    } else if (prepared !== undefined) {
      this.#adopt(prepared, settings);
    } else {
      void this.#refresh(settings);
    }
  }

  async #refresh(settings: LdapPermissionSettings): Promise<void> {
    const { clock, log } = this.#context;
    try {
      const rules = await this.#read(settings);
      if (settings === this.#settings) this.#adopt(rules, settings);
    } catch (error) {
      if (settings !== this.#settings) return;
      const meanwhile = this.#rules === undefined ? "Nobody is served until then" : "The last ones hold until then";
      log.error({ source: "ldap" }, `${(error as Error).message}. It is tried again shortly. ${meanwhile}`);
      this.#timer = clock.after(RETRY_MS, () => void this.#refresh(settings));
    }
  }

  #adopt(rules: DirectoryRules, settings: LdapPermissionSettings): void {
    const { clock, log } = this.#context;
    if (settings.refreshPeriod > 0)
      this.#timer = clock.after(settings.refreshPeriod, () => void this.#refresh(settings));
    if (isDeepStrictEqual(rules, this.#rules)) return;
    this.#rules = rules;
    log.info({ entries: rules.entries.length }, "Read the permissions in LDAP");
    if (rules.ignored.length > 0) {
      const ignored = rules.ignored.slice(0, MAX_IGNORED_SHOWN);
      log.warn({ ignored }, "Some LDAP entries grant nothing: they are missing, or do not fit the layout");
    }
    this.#announceReady();
    this.#onChange();
  }

  async #read(settings: LdapPermissionSettings): Promise<DirectoryRules> {
    try {
      const { readLdapPermissions } = await import("./ldap-permissions.ts");
      return await readLdapPermissions(settings, this.#context);
    } catch (error) {
      throw new Error(`Cannot read the permissions in LDAP: ${describeError(error as Error)}`, { cause: error });
    }
  }
}
