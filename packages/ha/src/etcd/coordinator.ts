/** Which copies may be the next master. It outlives every master. */
export interface Group {
  readonly storeId: string;
  readonly epoch: number;
  /** The ids of the copies that hold all that was confirmed, the master's among them. */
  readonly inStep: readonly string[];
  /** The most copies that were ever in step together. */
  readonly mostInStep?: number;
}

/** Who is master now. It vanishes with that broker's lease. */
export interface Leader {
  readonly id: string;
  readonly name: string;
  readonly address: string;
}

export interface View {
  readonly group: Group | undefined;
  /** Changes with every write. */
  readonly revision: string;
  readonly leader: Leader | undefined;
}

/** What is asked of etcd. Each call rejects with a `CoordinatorError` if it gets no answer, and may yet take effect. */
export interface Coordinator {
  read(): Promise<View>;
  /** Writes both at once, unless there has been a write since that revision. */
  write(revision: string, group: Group, leader: Leader, lease: string): Promise<boolean>;
  grantLease(durationMs: number): Promise<string>;
  /** False if it has run out. */
  renewLease(lease: string): Promise<boolean>;
  revokeLease(lease: string): Promise<void>;
  close(): void;
}

export class CoordinatorError extends Error {
  override readonly name = "CoordinatorError";
}

/** For `catch`: no answer gives undefined. */
export function ignoreNoAnswer(error: unknown): undefined {
  if (error instanceof CoordinatorError) return undefined;
  throw error;
}
