import { createHash } from "node:crypto";
import { createReadStream, readFileSync, statSync } from "node:fs";
import { ConfigError, type Finding, type Whereabouts } from "./problems.ts";
import type { Origin } from "./validate.ts";

export type Environment = Readonly<Record<string, string | undefined>>;

/** What a reader makes of a file: an object in the shape of the YAML, not yet validated. */
export interface Reading extends Origin {
  readonly input: unknown;
  readonly findings: readonly Finding[];
}

/** By path: a digest of a file's contents as they were read, or undefined if they could not be. */
export type Digests = Map<string, string | undefined>;

const MAX_FILE_BYTES = 64 * 1024 * 1024;

/** Reads the files of one configuration, and remembers which they were, so that they can be watched. */
export class Sources {
  readonly digests: Digests = new Map();
  readonly env: Environment;

  constructor(env: Environment) {
    this.env = env;
  }

  /** `namedAt` is where the file's name stands, for the error. */
  bytes(file: string, namedAt: Whereabouts = {}): Buffer {
    this.digests.set(file, undefined);
    let reason = "it is larger than 64 MiB";
    try {
      if (statSync(file).size <= MAX_FILE_BYTES) {
        const bytes = readFileSync(file);
        this.digests.set(file, digestOf(bytes));
        return bytes;
      }
    } catch (error) {
      reason = (error as Error).message.replace(/^\w+: |, \w+( '.*')?$/g, "");
    }
    throw new ConfigError([{ ...namedAt, message: `cannot read ${file}: ${reason}` }]);
  }

  /** Without its byte-order mark, and with plain line ends. */
  text(file: string, namedAt?: Whereabouts): string {
    return decode(this.bytes(file, namedAt), "utf-8", file);
  }
}

/** A digest of all the files as they are now, or undefined if that is how they were read. */
export async function digestOfChange(asRead: Digests): Promise<string | undefined> {
  const files = [...asRead.keys()];
  const digests = await Promise.all(files.map((file) => digestOfFile(file).catch(() => undefined)));
  return files.every((file, index) => asRead.get(file) === digests[index]) ? undefined : digests.join();
}

async function digestOfFile(file: string): Promise<string> {
  const hash = createHash("sha256");
  for await (const chunk of createReadStream(file)) hash.update(chunk);
  return hash.digest("base64");
}

function digestOf(bytes: Buffer): string {
  return createHash("sha256").update(bytes).digest("base64");
}

export function decode(bytes: Buffer, encoding: string, file: string): string {
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes).replace(/\r\n?/g, "\n");
  } catch {
    throw new ConfigError([{ place: { file }, message: `is not ${encoding.toUpperCase()} text; save it as UTF-8` }]);
  }
}
