// The options after the `?` of a database URL. Each is honoured, is known to be harmless, or is refused.

export type DatabaseKind = "postgresql" | "mysql";

/** Its message never repeats the URL, which may hold a password. */
export class DatabaseUrlError extends Error {}

const namesIn = (text: string): Set<string> => new Set(text.toLowerCase().trim().split(/\s+/));

/**
 * These tune a driver's timeouts, caches, logging or conversion of types. None changes which store is used, who logs in,
 * or how well the connection is protected.
 */
const HARMLESS: Record<DatabaseKind, ReadonlySet<string>> = {
  postgresql: namesIn(`
    client_encoding connect_timeout fallback_application_name keepalives keepalives_count keepalives_idle
    keepalives_interval load_balance_hosts sslcompression tcp_user_timeout
    adaptiveFetch adaptiveFetchMaximum adaptiveFetchMinimum allowEncodingChanges assumeMinServerVersion autosave
    binaryTransfer binaryTransferDisable binaryTransferEnable cancelSignalTimeout charSet cleanupSavepoints connectTimeout
    databaseMetadataCacheFields databaseMetadataCacheFieldsMiB defaultRowFetchSize disableColumnSanitiser
    escapeSyntaxCallMode hideUnprivilegedObjects hostRecheckSeconds loadBalanceHosts loggerFile loggerLevel loginTimeout
    logLevel logServerErrorDetail logUnclosedConnections maxResultBuffer maxSendBufferSize preferQueryMode
    preparedStatementCacheQueries preparedStatementCacheSizeMiB prepareThreshold protocolVersion queryTimeout
    quoteReturningIdentifiers readOnlyMode receiveBufferSize reWriteBatchedInserts sendBufferSize socketTimeout
    sslResponseTimeout stringtype tcpKeepAlive tcpNoDelay unknownLength
    autoReconnect characterEncoding relaxAutoCommit useUnicode`),
  mysql: namesIn(`
    allowLoadLocalInfile allowLocalInfile allowMultiQueries alwaysSendSetIsolation autocommit autoDeserialize autoReconnect
    autoReconnectForPools blobSendChunkSize cacheCallableStmts cachePrepStmts cacheResultSetMetadata
    cacheServerConfiguration callableStmtCacheSize characterEncoding characterSetResults charset connectionAttributes
    connectionCollation connectionTimeZone connectTimeout continueBatchOnError createDatabaseIfNotExist databaseTerm
    defaultFetchSize disablePipeline dontTrackOpenResources dumpQueriesOnException elideSetAutoCommits emulateLocators
    enableQueryTimeouts failOverReadOnly forceConnectionTimeZoneToSession gatherPerfMetrics
    includeInnodbStatusInDeadlockExceptions includeThreadDumpInDeadlockExceptions initialTimeout interactiveClient
    jdbcCompliantTruncation logger logSlowQueries maintainTimeStats maxAllowedPacket maxIdleTime maxPoolSize
    maxQuerySizeToLog maxReconnects metadataCacheSize minPoolSize netTimeoutForStreamingResults noAccessToProcedureBodies
    nullCatalogMeansCurrent nullDatabaseMeansCurrent nullNamePatternMatchesAll permitMysqlScheme
    pinGlobalTxToPhysicalConnection pool poolName prepStmtCacheSize prepStmtCacheSqlLimit preserveInstants profileSQL
    queriesBeforeRetryMaster queriesBeforeRetrySource reconnectAtTxEnd relaxAutoCommit retriesAllDown
    rewriteBatchedStatements secondsBeforeRetryMaster secondsBeforeRetrySource sendFractionalSeconds serverTimezone
    slowQueryThresholdMillis socketTimeout tcpAbortiveClose tcpKeepAlive tcpKeepCount tcpKeepIdle tcpKeepInterval
    tcpNoDelay tcpRcvBuf tcpSndBuf timezone tinyInt1isBit transactionIsolation transformedBitIsBoolean useAffectedRows
    useBulkStmts useBulkStmtsForInserts useCompression useCursorFetch useInformationSchema useJDBCCompliantTimezoneShift
    useLegacyDatetimeCode useLocalSessionState useLocalTransactionState useMysqlMetadata useOldAliasMetadataBehavior
    useReadAheadInput useResetConnection useServerPrepStmts useTimezone useUnbufferedInput useUnicode yearIsDateType
    zeroDateTimeBehavior`),
};

/** These are accepted with the values that ask for what FerryMQ does anyway. */
const ACCEPTED_VALUES: Record<DatabaseKind, Record<string, readonly string[]>> = {
  postgresql: {
    target_session_attrs: ["any", "read-write", "primary"],
    targetservertype: ["any", "primary", "master", "preferprimary"],
    readonly: ["false"],
    gssencmode: ["disable", "allow", "prefer"],
    sslnegotiation: ["postgres"],
    sslsni: ["1"],
  },
  mysql: { allowpublickeyretrieval: ["true"] },
};

/** Names are given in lower case, and match in any case. What has been asked for counts as honoured. */
export class UrlOptions {
  readonly #values = new Map<string, string>();
  readonly #unread = new Set<string>();

  constructor(query: string) {
    let previous = "";
    for (const [name, value] of new URLSearchParams(query)) {
      const lowerName = name.toLowerCase();
      // It would be named as an unknown option, and it is probably the rest of the password.
      if (previous === "password" && value === "" && lowerName !== "ssl") {
        throw new DatabaseUrlError("has an option with no value after the password; in a password, write & as %26");
      }
      this.#values.set(lowerName, value);
      this.#unread.add(lowerName);
      previous = lowerName;
    }
  }

  /** The value under the first of these spellings that is there. */
  text(...names: string[]): string | undefined {
    for (const name of names) this.#unread.delete(name);
    return names.map((name) => this.#values.get(name)).find((value) => value !== undefined);
  }

  /** What the value stands for in `meanings`, whose keys are in lower case. */
  choice<Meaning>(names: string[], meanings: Readonly<Record<string, Meaning>>, expected: string): Meaning | undefined {
    const value = this.text(...names)?.toLowerCase();
    if (value === undefined) return undefined;
    if (!Object.hasOwn(meanings, value)) throw new DatabaseUrlError(`expected ${expected}`);
    return meanings[value];
  }

  flag(name: string): boolean | undefined {
    const meanings = { "": true, true: true, yes: true, 1: true, false: false, no: false, 0: false };
    return this.choice([name], meanings, `true or false for ${name}`);
  }

  refuseTheRest(kind: DatabaseKind): void {
    for (const name of this.#unread) {
      if (HARMLESS[kind].has(name)) continue;
      if (!Object.hasOwn(ACCEPTED_VALUES[kind], name)) {
        throw new DatabaseUrlError(
          `the option ${name} is not supported, and ignoring it could open another store or weaken the connection; ` +
            "docs/sql-stores.md lists the options",
        );
      }
      const accepted = ACCEPTED_VALUES[kind][name];
      if (!accepted.includes(this.#values.get(name)?.toLowerCase() ?? "")) {
        throw new DatabaseUrlError(`the option ${name} is supported only as ${accepted.join(" or ")}`);
      }
    }
  }
}
