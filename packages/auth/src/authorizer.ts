import {
  ALL_LEVELS,
  type Authorizer,
  type Destination,
  type Level,
  ONE_LEVEL,
  type Permission,
  type Principal,
} from "@ferrymq/commands";

/** The groups that hold each permission. */
export type Grants = Readonly<Record<Permission, readonly string[]>>;

export interface AccessRules {
  readonly entries: readonly (Grants & { readonly patterns: readonly Destination[] })[];
  /** Unset, everyone may use temporary destinations. */
  readonly tempDestinations?: Grants;
  readonly clientIds: readonly { readonly groups: readonly string[]; readonly allow: readonly string[] }[];
}

const EVERYONE = "*";
const USER = "{user}";
const CLIENT_ID = "{clientId}";
const PERMISSIONS: readonly Permission[] = ["read", "write", "admin"];

/** What the placeholders stand for. One that is undefined matches nothing. */
interface Names {
  readonly user: string | undefined;
  readonly clientId: string | undefined;
}

/** ActiveMQ's authorization map: entries that match add up, and with none there is no access. */
export class RuleAuthorizer implements Authorizer {
  readonly #rules: AccessRules;
  /** By permission and group. */
  readonly #patterns = new Map<string, Destination[]>();

  constructor(rules: AccessRules) {
    this.#rules = rules;
    for (const entry of rules.entries) {
      const keys = PERMISSIONS.flatMap((permission) => entry[permission].map((group) => keyOf(permission, group)));
      for (const key of keys) {
        const patterns = this.#patterns.get(key) ?? [];
        patterns.push(...entry.patterns);
        this.#patterns.set(key, patterns);
      }
    }
  }

  allows(
    principal: Principal,
    clientId: string | undefined,
    permission: Permission,
    destination: Destination,
  ): boolean {
    if (destination.isTemporary) {
      const groups = this.#rules.tempDestinations?.[permission];
      return groups === undefined || isInAny(principal, groups);
    }
    const isTied =
      clientId !== undefined && this.#clientIdPatterns(principal).some((allowed) => fits(clientId, allowed, principal));
    const names = { user: principal.anonymous ? undefined : principal.name, clientId: isTied ? clientId : undefined };
    return [EVERYONE, ...principal.groups].some((group) =>
      this.#patterns.get(keyOf(permission, group))?.some((pattern) => grants(pattern, destination, permission, names)),
    );
  }

  allowsClientId(principal: Principal, clientId: string): boolean {
    const patterns = this.#clientIdPatterns(principal);
    const isBound = this.#rules.clientIds.some((rule) => isInAny(principal, rule.groups));
    return !isBound || patterns.some((allowed) => fits(clientId, allowed, principal));
  }

  #clientIdPatterns(principal: Principal): string[] {
    return this.#rules.clientIds.filter((rule) => isInAny(principal, rule.groups)).flatMap((rule) => rule.allow);
  }
}

function keyOf(permission: Permission, group: string): string {
  return `${permission} ${group}`;
}

function isInAny(principal: Principal, groups: readonly string[]): boolean {
  return groups.some((group) => group === EVERYONE || principal.groups.includes(group));
}

function fits(clientId: string, allowed: string, principal: Principal): boolean {
  if (principal.anonymous && allowed.includes(USER)) return false;
  const isPrefix = allowed.endsWith("*");
  const fixed = (isPrefix ? allowed.slice(0, -1) : allowed).split(USER).join(principal.name);
  return isPrefix ? clientId.startsWith(fixed) : clientId === fixed;
}

/**
 * As in ActiveMQ, a consumer's `*` may stand where the rule names one level, since each destination that it reaches
 * is judged again; its `>` needs a rule that ends in `>` at that level or above.
 */
function grants(rule: Destination, asked: Destination, permission: Permission, names: Names): boolean {
  if (rule.kind !== asked.kind) return false;
  for (const [index, level] of rule.levels.entries()) {
    if (level === ALL_LEVELS) return true;
    const askedLevel = asked.levels[index];
    const ruleLevel = resolve(level, names);
    if (askedLevel === undefined || askedLevel === ALL_LEVELS || ruleLevel === undefined) return false;
    const isFiltered = askedLevel === ONE_LEVEL && permission === "read";
    if (ruleLevel !== ONE_LEVEL && ruleLevel !== askedLevel && !isFiltered) return false;
  }
  return rule.levels.length === asked.levels.length;
}

/** A name is one literal level, whatever dots, slashes or wildcard characters it holds. */
function resolve(level: Level, names: Names): Level | undefined {
  if (level === USER) return names.user;
  return level === CLIENT_ID ? names.clientId : level;
}
