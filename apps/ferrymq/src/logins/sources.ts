import { readFileSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import {
  httpSource,
  jwtSource,
  type LoginRules,
  type LoginSource,
  ldapSource,
  type SourceContext,
} from "@ferrymq/auth";
import type { Config } from "@ferrymq/config";

export const SOURCE_NAMES = ["jwt", "ldap", "http"] as const;

type SourceName = (typeof SOURCE_NAMES)[number];

/** The sources of the latest configuration. One whose settings stay the same keeps its keys, cache and connections. */
export class LoginSources {
  readonly #context: SourceContext;
  readonly #latest = new Map<SourceName, { readonly settings: object; readonly source: LoginSource }>();
  #inForce: readonly LoginSource[] = [];

  constructor(context: SourceContext) {
    this.#context = context;
  }

  rulesFor({ authentication }: Config, whom: "clients" | "operators"): Pick<LoginRules, "tokens" | "directories"> {
    const wanted = <Keys extends { operators: boolean }>(keys: Keys | undefined): Keys | undefined =>
      whom === "clients" || keys?.operators ? keys : undefined;
    const directories = [
      this.#sourceFor("ldap", withAuthorities(wanted(authentication.ldap)), ldapSource),
      this.#sourceFor("http", withAuthorities(wanted(authentication.http)), httpSource),
    ];
    return {
      tokens: this.#sourceFor("jwt", withAuthorities(wanted(authentication.jwt)), jwtSource),
      directories: directories.filter((source) => source !== undefined),
    };
  }

  /** The configuration that was last asked about has been accepted. */
  apply(): void {
    this.#inForce = [...this.#latest.values()].map(({ source }) => source);
  }

  invalidate(user: string | undefined): void {
    for (const source of this.#inForce) source.invalidate(user);
  }

  #sourceFor<Settings extends object>(
    name: SourceName,
    settings: Settings | undefined,
    open: (settings: Settings, context: SourceContext) => LoginSource,
  ): LoginSource | undefined {
    if (settings === undefined) return undefined;
    const earlier = this.#latest.get(name);
    const source =
      earlier && isDeepStrictEqual(earlier.settings, settings) ? earlier.source : open(settings, this.#context);
    this.#latest.set(name, { settings, source });
    return source;
  }
}

export function withAuthorities<Keys extends { trustStore?: string }>(
  keys: Keys | undefined,
): (Keys & { trustedCertificates?: string }) | undefined {
  return keys && { ...keys, trustedCertificates: keys.trustStore && readFileSync(keys.trustStore, "utf8") };
}
