// The configuration's keys, with files read and secrets opened. The configuration's reference describes each.

export interface RemoteSettings {
  /** The authorities of the server's certificate, as PEM. Unset, Node's own. */
  readonly trustedCertificates?: string;
  readonly timeout: number;
}

export interface CallSettings extends RemoteSettings {
  readonly concurrency: number;
  readonly cacheTime: number;
}

export interface JwtSettings extends RemoteSettings {
  readonly issuer: string;
  readonly audience: readonly string[];
  readonly jwksUrl?: string;
  /** One or more keys or certificates, as PEM. */
  readonly publicKey?: string;
  readonly secret?: string;
  readonly algorithms?: readonly string[];
  readonly userClaim: string;
  readonly groupsClaim: string;
}

export interface HttpSettings extends CallSettings {
  readonly url: string;
  readonly bearerToken?: string;
}

export interface LdapServerSettings extends RemoteSettings {
  readonly url: readonly string[];
  readonly startTls: boolean;
  readonly bindDn?: string;
  readonly bindPassword?: string;
}

export interface LdapSettings extends LdapServerSettings, CallSettings {
  readonly userBase: string;
  readonly userFilter: string;
  readonly userSubtree: boolean;
  readonly userGroupsAttribute?: string;
  readonly groupBase?: string;
  readonly groupFilter: string;
  readonly groupSubtree: boolean;
  readonly groupNameAttribute: string;
  readonly nestedGroupFilter?: string;
}

export interface LdapPermissionSettings extends LdapServerSettings {
  readonly queueBase?: string;
  readonly topicBase?: string;
  readonly tempBase?: string;
  readonly readFilter: string;
  readonly writeFilter: string;
  readonly adminFilter: string;
  readonly memberAttribute: string;
  readonly legacyGroupMapping: boolean;
  readonly groupObjectClass: string;
  readonly groupNameAttribute: string;
  readonly userObjectClass: string;
  readonly userNameAttribute: string;
  readonly refreshPeriod: number;
}
