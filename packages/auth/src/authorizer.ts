import {
  ALL_LEVELS,
  type Authorizer,
  Destination,
  type Level,
  ONE_LEVEL,
  type Permission,
  type Principal,
} from "@ferrymq/commands";

/** The groups that hold each permission. */
export type Grants = Readonly<Record<Permission, readonly string[]>>;

export type AccessEntry = Grants & { readonly patterns: readonly Destination[] };

export interface AccessRules {
  /** Unset, every destination is open to a client that has no permissions of its own. */
  readonly entries: readonly AccessEntry[] | undefined;
  /** These add up. With none, everyone may use temporary destinations. */
  readonly tempDestinations?: readonly Grants[];
  readonly clientIds: readonly { readonly groups: readonly string[]; readonly allow: readonly string[] }[];
  /** Whether one of the broker's own users has this name, so that `{user}` stands for nobody else who has it. */
  isOwnUser?(name: string): boolean;
}

const EVERYONE = "*";
const USER = "{user}";
const CLIENT_ID = "{clientId}";
const PERMISSIONS: readonly Permission[] = ["read", "write", "admin"];

/** A client's own permissions, parsed. */
const OWN_PATTERNS = new WeakMap<readonly string[], Destination[]>();

/** Stands for one user where a group is expected, as a directory's permissions may. No real group can have this name. */
export function groupOfOne(user: string): string {
  return `\0${user}`;
}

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
    for (const entry of rules.entries ?? []) {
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
    const { entries, tempDestinations = [] } = this.#rules;
    const user = this.#userName(principal);
    const groups = [
      EVERYONE,
      ...principal.groups.filter(isRealGroup),
      ...(user === undefined ? [] : [groupOfOne(user)]),
    ];
    if (destination.isTemporary) {
      const holders = tempDestinations.flatMap((entry) => entry[permission]);
      return tempDestinations.length === 0 || holders.some((group) => groups.includes(group));
    }
    const isTied =
      clientId !== undefined && this.#clientIdPatterns(principal).some((allowed) => fits(clientId, allowed, user));
    const names = { user, clientId: isTied ? clientId : undefined };
    const isGrantedBy = (pattern: Destination): boolean => grants(pattern, destination, permission, names);
    if (principal.permissions !== undefined) return ownPatterns(principal.permissions[permission]).some(isGrantedBy);
    return (
      entries === undefined || groups.some((group) => this.#patterns.get(keyOf(permission, group))?.some(isGrantedBy))
    );
  }

  allowsClientId(principal: Principal, clientId: string): boolean {
    const patterns = this.#clientIdPatterns(principal);
    const isBound = this.#rules.clientIds.some((rule) => isInAny(principal, rule.groups));
    return !isBound || patterns.some((allowed) => fits(clientId, allowed, this.#userName(principal)));
  }

  #clientIdPatterns(principal: Principal): string[] {
    return this.#rules.clientIds.filter((rule) => isInAny(principal, rule.groups)).flatMap((rule) => rule.allow);
  }

  /** What `{user}` stands for. */
  #userName({ name, source, anonymous }: Principal): string | undefined {
    const isNamesake = source !== undefined && this.#rules.isOwnUser?.(name);
    return anonymous || isNamesake ? undefined : name;
  }
}

function isRealGroup(group: string): boolean {
  return !group.startsWith(groupOfOne(""));
}

function ownPatterns(keys: readonly string[]): Destination[] {
  const patterns = OWN_PATTERNS.get(keys) ?? keys.map((key) => Destination.parse(key));
  OWN_PATTERNS.set(keys, patterns);
  return patterns;
}

function keyOf(permission: Permission, group: string): string {
  return `${permission} ${group}`;
}

export function isInAny(principal: Principal, groups: readonly string[]): boolean {
  return groups.some((group) => group === EVERYONE || principal.groups.includes(group));
}

function fits(clientId: string, allowed: string, user: string | undefined): boolean {
  if (user === undefined && allowed.includes(USER)) return false;
  const isPrefix = allowed.endsWith("*");
  const fixed = (isPrefix ? allowed.slice(0, -1) : allowed).split(USER).join(user);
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
