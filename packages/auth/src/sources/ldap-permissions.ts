import { Destination, type Permission, RefusalError } from "@ferrymq/commands";
import { NoSuchObjectError, type SearchOptions } from "ldapts";
import { type AccessEntry, type Grants, groupOfOne } from "../authorizer.ts";
import { withDeadline } from "./deadline.ts";
import { partsOf, valueOfPart } from "./dn.ts";
import { type Entry, type LdapConnection, valuesOf } from "./ldap-connection.ts";
import { LdapPool } from "./ldap-pool.ts";
import type { SourceContext } from "./login-source.ts";
import type { LdapPermissionSettings } from "./settings.ts";

/** Reading a large map takes many searches, each of which may take a while. */
const READ_TIME_FACTOR = 12;
const PAGE_SIZE = 500;
const PERMISSIONS: readonly Permission[] = ["read", "write", "admin"];
const NO_GRANTS: Grants = { read: [], write: [], admin: [] };

export interface DirectoryRules {
  readonly entries: readonly AccessEntry[];
  readonly tempDestinations: readonly Grants[];
  /** The entries and members that could not be used. */
  readonly ignored: readonly string[];
}

/**
 * ActiveMQ's layout: under each base is an entry for each pattern, with `$` for `>`, and under that one for each
 * permission, whose members hold it. For temporary destinations, those three are right under the base.
 */
export function readLdapPermissions(settings: LdapPermissionSettings, context: SourceContext): Promise<DirectoryRules> {
  return withDeadline(context.clock, settings.timeout * READ_TIME_FACTOR, context.stop, (signal) =>
    new LdapPool(settings, context).use(signal, async (connection) => {
      const rules = await new PermissionReader(connection, settings).read();
      connection.close();
      return rules;
    }),
  );
}

class PermissionReader {
  readonly #connection: LdapConnection;
  readonly #settings: LdapPermissionSettings;
  readonly #groupsByMember = new Map<string, string[]>();
  readonly #ignored: string[] = [];

  constructor(connection: LdapConnection, settings: LdapPermissionSettings) {
    this.#connection = connection;
    this.#settings = settings;
  }

  async read(): Promise<DirectoryRules> {
    const { queueBase, topicBase, tempBase } = this.#settings;
    const entries = [...(await this.#entries("queue", queueBase)), ...(await this.#entries("topic", topicBase))];
    const tempDestinations = (await this.#grantsUnder(tempBase, 1)).map(({ grants }) => grants);
    return { entries, tempDestinations, ignored: this.#ignored };
  }

  async #entries(kind: "queue" | "topic", base: string | undefined): Promise<AccessEntry[]> {
    return (await this.#grantsUnder(base, 2)).flatMap(({ dn, grants }) => {
      try {
        const name = valueOfPart(partsOf(dn)[1]).replaceAll("$", ">");
        const patterns = Destination.parseList(name, kind);
        // A `>` before the end matches nothing, as in the configuration.
        if (!/(^|\.)>\./.test(name)) return [{ ...grants, patterns }];
      } catch (error) {
        if (!(error instanceof RefusalError)) throw error;
      }
      this.#ignored.push(dn);
      return [];
    });
  }

  async #grantsUnder(base: string | undefined, depth: number): Promise<{ dn: string; grants: Grants }[]> {
    if (base === undefined) return [];
    const { memberAttribute } = this.#settings;
    const found: { dn: string; grants: Grants }[] = [];
    for (const permission of PERMISSIONS) {
      const filter = this.#settings[`${permission}Filter`];
      const search: SearchOptions = {
        filter,
        scope: "sub",
        attributes: [memberAttribute],
        paged: { pageSize: PAGE_SIZE },
      };
      for (const entry of await this.#searchIfThere(base, search)) {
        if (partsOf(entry.dn).length !== partsOf(base).length + depth) {
          this.#ignored.push(entry.dn);
          continue;
        }
        const groups: string[] = [];
        for (const member of valuesOf(entry, memberAttribute)) groups.push(...(await this.#groupsFor(member)));
        found.push({ dn: entry.dn, grants: { ...NO_GRANTS, [permission]: groups } });
      }
    }
    return found;
  }

  async #groupsFor(member: string): Promise<string[]> {
    if (this.#settings.legacyGroupMapping) return [member.replace(/cn=|CN=/g, "")];
    const groups = this.#groupsByMember.get(member) ?? (await this.#lookUp(member));
    this.#groupsByMember.set(member, groups);
    return groups;
  }

  async #lookUp(member: string): Promise<string[]> {
    const { groupObjectClass, groupNameAttribute, userObjectClass, userNameAttribute } = this.#settings;
    const attributes = ["objectClass", groupNameAttribute, userNameAttribute];
    const [entry] = await this.#searchIfThere(member, { scope: "base", attributes });
    if (entry === undefined) return [];
    const classes = valuesOf(entry, "objectClass").map((name) => name.toLowerCase());
    const [isGroup, isUser] = [groupObjectClass, userObjectClass].map((name) => classes.includes(name.toLowerCase()));
    if (isGroup && !isUser) return valuesOf(entry, groupNameAttribute).slice(0, 1);
    if (isUser && !isGroup) return valuesOf(entry, userNameAttribute).slice(0, 1).map(groupOfOne);
    this.#ignored.push(member);
    return [];
  }

  /** As in ActiveMQ, a base or member that is not there grants nothing. Any other error spoils the whole reading. */
  async #searchIfThere(base: string, options: SearchOptions): Promise<Entry[]> {
    try {
      return await this.#connection.search(base, options);
    } catch (error) {
      if (!(error instanceof NoSuchObjectError)) throw error;
      if (!this.#ignored.includes(base)) this.#ignored.push(base);
      return [];
    }
  }
}
