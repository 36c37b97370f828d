import {
  type Authenticator,
  type Clock,
  type Credentials,
  type LoginContext,
  type Peer,
  type PeerCertificate,
  type Principal,
  RefusalError,
} from "@ferrymq/commands";
import {
  type AuthenticateHook,
  type Identity,
  type LoginAnswer,
  type LoginClient,
  principalOf,
  WRONG_LOGIN,
} from "./identity.ts";
import { LoginThrottle } from "./login-throttle.ts";
import { PasswordChecker } from "./password-checker.ts";
import type { LoginSource } from "./sources/login-source.ts";
import { tokenOf } from "./sources/token.ts";
import type { StoredUsers } from "./stored-users.ts";
import { type User, UserDirectory } from "./user-directory.ts";

/** The passwords in the files that ActiveMQ ships, which every scanner tries first. */
export const SAMPLE_PASSWORDS: ReadonlySet<string> = new Set(["admin", "manager", "password", "user"]);

/** Whoever logs in without saying a protocol is another broker. */
const AS_BROKER: LoginContext = { protocol: "broker" };

/** In the order in which they are asked. */
export interface LoginRules {
  readonly hook?: AuthenticateHook;
  /** Asked if the client gives a token. */
  readonly tokens?: LoginSource;
  readonly users: readonly User[];
  readonly storedUsers?: StoredUsers;
  /** If set, a verified certificate that is no user's logs in under its common name, in these groups. */
  readonly commonNameGroups?: readonly string[];
  /** If set, who a client without credentials is. */
  readonly anonymous?: Identity;
  /** Asked in turn about a name that none of the users has. */
  readonly directories?: readonly LoginSource[];
  refusesSamplePasswords(peer: Peer): boolean;
}

/** How a principal logged in, so that a reload can check whether that login is still valid. */
type Proof =
  | { readonly kind: "password"; readonly stored: string | undefined }
  | { readonly kind: "certificate"; readonly certificate: PeerCertificate }
  | { readonly kind: "source"; readonly trust: string }
  | { readonly kind: "hook" };

/** Kept over reloads, so that a reload neither forgets failed logins nor makes every password be hashed again. */
export class LoginMemory {
  readonly clock: Clock;
  readonly passwords = new PasswordChecker();
  readonly proofs = new WeakMap<Principal, Proof>();
  readonly throttle: LoginThrottle;

  constructor(clock: Clock) {
    this.clock = clock;
    this.throttle = new LoginThrottle(clock);
  }

  /** Refuses the logins that wait, whose timers and hashes would keep a stopped broker's process alive. */
  close(): void {
    const error = new RefusalError("unavailable", "The broker is stopping");
    this.throttle.refuseWaiting(error);
    this.passwords.refuseWaiting(error);
  }
}

/** For a broker with no users: everyone gets in, whatever credentials they send. */
export function anonymousAuthenticator(identity: Identity): Authenticator {
  const principal = anonymousPrincipal(identity);
  return { authenticate: () => principal, refresh: () => principal };
}

function anonymousPrincipal({ name, groups = [] }: Identity): Principal {
  return { name, groups, anonymous: true };
}

/** The chain of logins: it asks each of the rules' sources in turn, until one has an answer. */
export class UserAuthenticator implements Authenticator {
  readonly #rules: LoginRules;
  readonly #memory: LoginMemory;
  readonly #users: UserDirectory;
  readonly #anonymous: Principal | undefined;

  constructor(rules: LoginRules, memory: LoginMemory) {
    this.#rules = rules;
    this.#memory = memory;
    this.#users = UserDirectory.of(rules.users);
    this.#anonymous = rules.anonymous && anonymousPrincipal(rules.anonymous);
    memory.passwords.forgetAllBut((hash) => this.#users.passwords.has(hash) || !!rules.storedUsers?.hasPassword(hash));
  }

  async authenticate(credentials: Credentials, peer: Peer, context = AS_BROKER): Promise<Principal> {
    const { throttle, proofs } = this.#memory;
    const client = { ...peer, ...context };
    // Neither a token nor a login without credentials is a guess. Counting them would slow others who share the name.
    const isGuess = Boolean(credentials.userName || credentials.password) && !this.#hasToken(credentials, client);
    const name = this.#nameToThrottle(credentials.userName ?? "");
    const delay = isGuess ? throttle.delayFor(peer.address, name) : undefined;
    if (delay !== undefined) await delay;
    try {
      const judged = this.#judge(credentials, client);
      const principal = judged instanceof Promise ? await judged : judged;
      if (context === AS_BROKER && principal.expiresAt !== undefined) {
        throw new RefusalError("not-authorized", "Another broker needs a login that does not expire");
      }
      // A certificate proves nothing about the name that came with it.
      if (isGuess && proofs.get(principal)?.kind !== "certificate") throttle.succeeded(peer.address, name);
      return principal;
    } catch (error) {
      const isWrong = error instanceof RefusalError && error.reason === "bad-credentials";
      if (isGuess && isWrong) await throttle.failed(peer.address, name);
      throw error;
    }
  }

  refresh(principal: Principal): Principal | undefined {
    if (principal.anonymous) return this.#anonymous;
    if ((principal.expiresAt ?? Infinity) <= this.#memory.clock.now()) return undefined;
    const proof = this.#memory.proofs.get(principal);
    if (proof === undefined) return this.#refreshStoredOwner(principal);
    if (proof.kind === "hook") return this.#rules.hook && principal;
    if (proof.kind === "source") return this.#sourceOf(principal)?.trust === proof.trust ? principal : undefined;
    if (proof.kind === "certificate") {
      const renewed = this.#byCertificate(proof.certificate);
      return renewed?.name === principal.name ? renewed : undefined;
    }
    const user = this.#withPassword(principal.name);
    return user !== undefined && user.password === proof.stored ? this.#admitUser(user) : undefined;
  }

  /** The user of the configuration or of the store who has this name. */
  ownUser(name: string): User | undefined {
    return this.#users.named(name) ?? this.#rules.storedUsers?.named(name);
  }

  /** The owner of a session or subscription, known only by name. It is gone only if that name can no longer log in. */
  #refreshStoredOwner(owner: Principal): Principal | undefined {
    const { hook, commonNameGroups } = this.#rules;
    if (owner.source !== undefined) return (this.#sourceOf(owner) ?? hook) && owner;
    const unlistedGroups = hook === undefined ? commonNameGroups : owner.groups;
    const groups = this.ownUser(owner.name)?.groups ?? unlistedGroups;
    return groups && { ...owner, groups };
  }

  #sourceOf({ source }: Principal): LoginSource | undefined {
    const { tokens, directories = [] } = this.#rules;
    return [tokens, ...directories].find((each) => each?.name === source);
  }

  #withPassword(name: string): User | undefined {
    const isListed = this.#users.named(name) !== undefined;
    return isListed ? this.#users.withPassword(name) : this.#rules.storedUsers?.named(name);
  }

  #hasToken(credentials: Credentials, client: LoginClient): boolean {
    return this.#rules.tokens !== undefined && tokenOf(credentials, client) !== undefined;
  }

  /** A directory ignores case and spaces, so each way to spell a name must not get guesses of its own. */
  #nameToThrottle(name: string): string {
    if (!this.#rules.directories?.length || this.ownUser(name) !== undefined) return name;
    const visible = name.normalize("NFKC").replace(/[\p{Z}\p{C}\p{M}]/gu, "");
    return `\0${visible.toLowerCase()}`;
  }

  /** Synchronous where it can be, so that a burst of guesses is counted one by one. */
  #judge(credentials: Credentials, client: LoginClient): Principal | Promise<Principal> {
    const { hook } = this.#rules;
    if (hook === undefined) return this.#judgeByRules(credentials, client);
    return Promise.resolve(hook(credentials, client)).then((answer) =>
      answer === undefined ? this.#judgeByRules(credentials, client) : this.#admit(answer, { kind: "hook" }),
    );
  }

  #judgeByRules(credentials: Credentials, client: LoginClient): Principal | Promise<Principal> {
    const { tokens, directories = [] } = this.#rules;
    const { userName = "", password = "" } = credentials;
    if (tokens !== undefined && this.#hasToken(credentials, client)) return this.#ask([tokens], credentials, client);
    const user = this.#withPassword(userName);
    if (client.certificate !== undefined && (user === undefined || password === "")) {
      const principal = this.#byCertificate(client.certificate);
      if (principal !== undefined) return principal;
    }
    if (userName === "" && password === "") {
      if (this.#anonymous !== undefined) return this.#anonymous;
      throw new RefusalError("bad-credentials", "This broker needs a login");
    }
    if (SAMPLE_PASSWORDS.has(password) && this.#rules.refusesSamplePasswords(client)) {
      throw new RefusalError("bad-credentials", "ActiveMQ's sample passwords are refused off loopback");
    }
    // What was meant as the password of one of the broker's own users is sent nowhere else.
    const isForDirectories = directories.length > 0 && userName !== "" && this.ownUser(userName) === undefined;
    return isForDirectories ? this.#ask(directories, credentials, client) : this.#byPassword(user, password, client);
  }

  async #ask(sources: readonly LoginSource[], credentials: Credentials, client: LoginClient): Promise<Principal> {
    for (const source of sources) {
      const answer = await source.authenticate(credentials, client);
      if (answer !== undefined) return this.#admit(answer, { kind: "source", trust: source.trust });
    }
    throw new RefusalError("bad-credentials", WRONG_LOGIN);
  }

  #byPassword(user: User | undefined, password: string, { address }: Peer): Principal | Promise<Principal> {
    const conclude = (matches: boolean): Principal => {
      // A stored user may have been removed or changed while the password was being hashed.
      const current = user && this.#withPassword(user.username);
      if (matches && current !== undefined && current.password === user?.password) return this.#admitUser(current);
      throw new RefusalError("bad-credentials", WRONG_LOGIN);
    };
    const decoy = this.#users.decoyPassword || (this.#rules.storedUsers?.decoyPassword ?? "");
    const matches = this.#memory.passwords.matches(password, user?.password ?? decoy, address);
    return typeof matches === "boolean" ? conclude(matches) : matches.then(conclude);
  }

  #byCertificate(certificate: PeerCertificate): Principal | undefined {
    const proof = { kind: "certificate", certificate } as const;
    const user = this.#users.withSubject(certificate.subject);
    if (user !== undefined) return this.#admit({ name: user.username, groups: user.groups }, proof);
    const groups = this.#rules.commonNameGroups;
    const name = certificate.commonName;
    // Sessions and `{user}` destinations belong to a name, so a certificate may not use a listed user's name.
    if (groups === undefined || !name || this.ownUser(name) !== undefined) return undefined;
    return this.#admit({ name, groups }, proof);
  }

  #admitUser(user: User): Principal {
    return this.#admit({ name: user.username, groups: user.groups }, { kind: "password", stored: user.password });
  }

  #admit(answer: Exclude<LoginAnswer, undefined>, proof: Proof): Principal {
    if (answer === false) throw new RefusalError("bad-credentials", WRONG_LOGIN);
    const principal = principalOf(answer, this.#memory.clock.now());
    this.#memory.proofs.set(principal, proof);
    return principal;
  }
}
