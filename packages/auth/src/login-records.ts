import type { Clock } from "@ferrymq/commands";
import { z } from "zod";
import { type Ban, Bans, banKey } from "./limits/bans.ts";
import { type StoredUser, StoredUsers } from "./stored-users.ts";

const USER_PREFIX = "user/";
const BAN_PREFIX = "ban/";
const REQUIRED = "required";

const USER = z.object({ password: z.string(), groups: z.array(z.string()), createdAt: z.number() });
const BAN = z.object({
  kind: z.enum(["clientId", "user", "address"]),
  value: z.string(),
  until: z.number(),
  reason: z.string().optional(),
});

/** The part of the core that keeps these records, and applies changes in them to open connections. */
export interface LoginStore {
  /** Undefined deletes it. Resolves once that is durable. */
  saveLoginRecord(name: string, value: string | undefined): Promise<void>;
  recheckLogins(user?: string): Promise<void>;
}

/** What the store holds about logins, and its copy in memory. Each change applies at once, and resolves when durable. */
export class LoginRecords {
  readonly users = new StoredUsers();
  readonly bans: Bans;
  /** It stays set when the last user has gone, since removing that one must not open the broker to everyone. */
  hasHadUsers = false;

  constructor(clock: Clock) {
    this.bans = new Bans(clock);
  }

  /** Throws if the record is not what its name calls for. */
  restore(name: string, value: string): void {
    if (name.startsWith(USER_PREFIX)) {
      this.users.set({ username: name.slice(USER_PREFIX.length), ...USER.parse(JSON.parse(value)) });
    } else if (name.startsWith(BAN_PREFIX)) {
      const ban = BAN.parse(JSON.parse(value));
      this.bans.byKey.set(banKey(ban), ban);
    }
    this.hasHadUsers ||= name === REQUIRED || this.users.size > 0;
  }

  /** Another broker may change them from now on. */
  forget(): void {
    this.users.clear();
    this.bans.byKey.clear();
  }

  async saveUser(store: LoginStore, user: StoredUser): Promise<void> {
    const { username, ...record } = user;
    const isFirst = !this.hasHadUsers;
    this.hasHadUsers = true;
    this.users.set(user);
    await Promise.all([
      isFirst && store.saveLoginRecord(REQUIRED, "true"),
      store.saveLoginRecord(USER_PREFIX + username, JSON.stringify(record)),
    ]);
  }

  deleteUser(store: LoginStore, name: string): Promise<void> {
    this.users.delete(name);
    return store.saveLoginRecord(USER_PREFIX + name, undefined);
  }

  saveBan(store: LoginStore, ban: Ban): Promise<void> {
    this.bans.byKey.set(banKey(ban), ban);
    return store.saveLoginRecord(BAN_PREFIX + banKey(ban), JSON.stringify(ban));
  }

  deleteBan(store: LoginStore, ban: Ban): Promise<void> {
    this.bans.byKey.delete(banKey(ban));
    return store.saveLoginRecord(BAN_PREFIX + banKey(ban), undefined);
  }
}
