import { setImmediate as nextTurn } from "node:timers/promises";
import { decoyFor, looksHashed } from "./password-hash.ts";

const USERS_PER_TURN = 1000;
const DIRECTORIES = new WeakMap<readonly User[], UserDirectory>();

export interface User {
  readonly username: string;
  /** Plain text, or from `hashPassword`. */
  readonly password?: string;
  /** A subject such as `CN=billing,O=Example`, or a regular expression between slashes. */
  readonly certificate?: string;
  readonly groups: readonly string[];
}

/** As ActiveMQ's files hold it. Undefined if the text is a plain subject; throws if the expression is malformed. */
export function subjectExpression(certificate: string): RegExp | undefined {
  const source = /^\/(.+)\/$/.exec(certificate)?.[1];
  return source === undefined ? undefined : new RegExp(`^(?:${source})$`);
}

/** Java's spelling, `CN=billing, O=Example`, whatever spaces, quotes and escapes the text has. */
function spellSubject(subject: string): string {
  const parts = subject.match(/(?:\\.|"[^"]*"|[^,\\])+/gs) ?? [];
  return parts.map(spellPart).join(", ");
}

function spellPart(part: string): string {
  const [type, ...rest] = part.split("=");
  const value = rest
    .join("=")
    .trim()
    .replace(/^"(.*)"$/s, "$1")
    .replace(/\\(.)/gs, "$1");
  // Quoted, so that a comma inside one value cannot pass for the start of another.
  return `${type.trim().toUpperCase()}=${/[,+="\\]/.test(value) ? JSON.stringify(value) : value}`;
}

/** Finds users by name or by certificate. One name may have an entry for each way of logging in. */
export class UserDirectory {
  readonly #byName = new Map<string, User>();
  readonly #byPassword = new Map<string, User>();
  readonly #bySubject = new Map<string, User>();
  readonly #byExpression: (readonly [RegExp, User])[] = [];
  /** As they are stored: hashed or plain. */
  readonly passwords = new Set<string>();
  /** Checked in place of a missing user's, so that the time of a refusal does not tell which names exist. */
  decoyPassword = "";

  /** The list must not change afterwards, since its directory is remembered. */
  static of(users: readonly User[]): UserDirectory {
    const prepared = DIRECTORIES.get(users);
    if (prepared !== undefined) return prepared;
    const directory = new UserDirectory();
    for (const user of users) directory.#add(user);
    DIRECTORIES.set(users, directory);
    return directory;
  }

  /** Does the work of `of` beforehand, over many turns of the event loop, so that a reload holds up no client. */
  static async prepare(users: readonly User[]): Promise<void> {
    const directory = new UserDirectory();
    for (const [index, user] of users.entries()) {
      if (index % USERS_PER_TURN === 0) await nextTurn();
      directory.#add(user);
    }
    DIRECTORIES.set(users, directory);
  }

  named(name: string): User | undefined {
    return this.#byName.get(name);
  }

  withPassword(name: string): User | undefined {
    return this.#byPassword.get(name);
  }

  withSubject(subject: string): User | undefined {
    const spelt = spellSubject(subject);
    return this.#bySubject.get(spelt) ?? this.#byExpression.find(([expression]) => expression.test(spelt))?.[1];
  }

  #add(user: User): void {
    const { username, password, certificate } = user;
    if (!this.#byName.has(username)) this.#byName.set(username, user);
    if (password !== undefined) {
      this.#byPassword.set(username, user);
      this.passwords.add(password);
      if (looksHashed(password)) this.decoyPassword ||= decoyFor(password);
    }
    if (certificate === undefined) return;
    const expression = subjectExpression(certificate);
    if (expression === undefined) this.#bySubject.set(spellSubject(certificate), user);
    else this.#byExpression.push([expression, user]);
  }
}
