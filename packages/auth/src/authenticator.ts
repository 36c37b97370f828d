import {
  type Authenticator,
  type Clock,
  type Credentials,
  type Peer,
  type PeerCertificate,
  type Principal,
  RefusalError,
} from "@ferrymq/commands";
import { LoginThrottle } from "./login-throttle.ts";
import { PasswordChecker } from "./password-checker.ts";
import { type User, UserDirectory } from "./user-directory.ts";

/** The passwords in the files that ActiveMQ ships, which every scanner tries first. */
export const SAMPLE_PASSWORDS: ReadonlySet<string> = new Set(["admin", "manager", "password", "user"]);

export interface Identity {
  readonly name: string;
  readonly groups?: readonly string[];
}

/** An identity lets the client in, `false` keeps it out, and `undefined` leaves it to the configured users. */
export type AuthenticateHook = (
  credentials: Credentials,
  peer: Peer,
) => Identity | false | undefined | Promise<Identity | false | undefined>;

export interface LoginRules {
  readonly users: readonly User[];
  /** If set, a verified certificate that is no user's logs in under its common name, in these groups. */
  readonly commonNameGroups?: readonly string[];
  /** If set, who a client without credentials is. */
  readonly anonymous?: Identity;
  readonly hook?: AuthenticateHook;
  refusesSamplePasswords(peer: Peer): boolean;
}

/** How a principal logged in, so that a reload can check whether that login is still valid. */
type Proof =
  | { readonly kind: "password"; readonly stored: string | undefined }
  | { readonly kind: "certificate"; readonly certificate: PeerCertificate }
  | { readonly kind: "hook" };

/** Kept over reloads, so that a reload neither forgets failed logins nor makes every password be hashed again. */
export class LoginMemory {
  readonly passwords = new PasswordChecker();
  readonly proofs = new WeakMap<Principal, Proof>();
  readonly throttle: LoginThrottle;

  constructor(clock: Clock) {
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

const WRONG = "The user name or password is wrong";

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
    memory.passwords.forgetAllBut(this.#users.passwords);
  }

  async authenticate(credentials: Credentials, peer: Peer): Promise<Principal> {
    const { throttle } = this.#memory;
    // A login without credentials is no guess, and counting it would slow the clients that have only a certificate.
    const isGuess = Boolean(credentials.userName || credentials.password);
    const name = credentials.userName ?? "";
    const delay = isGuess ? throttle.delayFor(peer.address, name) : undefined;
    if (delay !== undefined) await delay;
    try {
      const judged = this.#judge(credentials, peer);
      const principal = judged instanceof Promise ? await judged : judged;
      // A certificate proves nothing about the name that came with it.
      if (this.#memory.proofs.get(principal)?.kind !== "certificate") throttle.succeeded(peer.address, name);
      return principal;
    } catch (error) {
      const isWrong = error instanceof RefusalError && error.reason === "bad-credentials";
      if (isGuess && isWrong) await throttle.failed(peer.address, name);
      throw error;
    }
  }

  refresh(principal: Principal): Principal | undefined {
    if (principal.anonymous) return this.#anonymous;
    const proof = this.#memory.proofs.get(principal);
    if (proof === undefined) return this.#refreshStoredOwner(principal);
    if (proof.kind === "hook") return principal;
    if (proof.kind === "certificate") {
      const renewed = this.#byCertificate(proof.certificate);
      return renewed?.name === principal.name ? renewed : undefined;
    }
    const user = this.#users.withPassword(principal.name);
    return user !== undefined && user.password === proof.stored ? this.#admitUser(user) : undefined;
  }

  /** The owner of a session or subscription, known only by name. It is gone only if that name can no longer log in. */
  #refreshStoredOwner(owner: Principal): Principal | undefined {
    const { hook, commonNameGroups } = this.#rules;
    const unlistedGroups = hook === undefined ? commonNameGroups : owner.groups;
    const groups = this.#users.named(owner.name)?.groups ?? unlistedGroups;
    return groups && { ...owner, groups };
  }

  /** Synchronous where it can be, so that a burst of guesses is counted one by one. */
  #judge(credentials: Credentials, peer: Peer): Principal | Promise<Principal> {
    const { hook } = this.#rules;
    if (hook === undefined) return this.#judgeByRules(credentials, peer);
    return Promise.resolve(hook(credentials, peer)).then((answer) => {
      if (answer === undefined) return this.#judgeByRules(credentials, peer);
      if (typeof (answer as Partial<Identity> | null)?.name !== "string") {
        throw new RefusalError("bad-credentials", WRONG);
      }
      // A hook in plain JavaScript may pass on a database's NULL, or its numbers.
      const { name, groups } = answer as Identity;
      return this.#admit({ name, groups: groups?.map(String) }, { kind: "hook" });
    });
  }

  #judgeByRules({ userName = "", password = "" }: Credentials, peer: Peer): Principal | Promise<Principal> {
    const user = this.#users.withPassword(userName);
    if (peer.certificate !== undefined && (user === undefined || password === "")) {
      const principal = this.#byCertificate(peer.certificate);
      if (principal !== undefined) return principal;
    }
    if (userName === "" && password === "") {
      if (this.#anonymous !== undefined) return this.#anonymous;
      throw new RefusalError("bad-credentials", "This broker needs a login");
    }
    if (SAMPLE_PASSWORDS.has(password) && this.#rules.refusesSamplePasswords(peer)) {
      throw new RefusalError("bad-credentials", "ActiveMQ's sample passwords are refused off loopback");
    }
    const conclude = (matches: boolean): Principal => {
      if (!matches || user === undefined) throw new RefusalError("bad-credentials", WRONG);
      return this.#admitUser(user);
    };
    const matches = this.#memory.passwords.matches(password, user?.password ?? this.#users.decoyPassword, peer.address);
    return typeof matches === "boolean" ? conclude(matches) : matches.then(conclude);
  }

  #byCertificate(certificate: PeerCertificate): Principal | undefined {
    const proof = { kind: "certificate", certificate } as const;
    const user = this.#users.withSubject(certificate.subject);
    if (user !== undefined) return this.#admit({ name: user.username, groups: user.groups }, proof);
    const groups = this.#rules.commonNameGroups;
    const name = certificate.commonName;
    // Sessions and `{user}` destinations belong to a name, so a certificate may not use a listed user's name.
    if (groups === undefined || !name || this.#users.named(name) !== undefined) return undefined;
    return this.#admit({ name, groups }, proof);
  }

  #admitUser(user: User): Principal {
    return this.#admit({ name: user.username, groups: user.groups }, { kind: "password", stored: user.password });
  }

  #admit({ name, groups = [] }: Identity, proof: Proof): Principal {
    const principal = { name, groups, anonymous: false };
    this.#memory.proofs.set(principal, proof);
    return principal;
  }
}
