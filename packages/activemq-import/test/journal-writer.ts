// Writes KahaDB's journal files, for the cases that a real ActiveMQ cannot be made to leave behind at will.

import fs from "node:fs";
import path from "node:path";
import { deflateSync } from "node:zlib";
import { CommandType } from "../src/kahadb/commands.ts";

function varint(value: number): Buffer {
  const bytes = [];
  for (let rest = BigInt.asUintN(64, BigInt(value)); bytes.length === 0 || rest > 0n; rest >>= 7n) {
    bytes.push(Number(rest & 0x7fn) | (rest > 0x7fn ? 0x80 : 0));
  }
  return Buffer.from(bytes);
}

const framed = (bytes: Buffer) => Buffer.concat([varint(bytes.length), bytes]);

function fields(...pairs: [number, number | string | Buffer | undefined][]): Buffer {
  const present = pairs.filter(([, value]) => value !== undefined);
  return Buffer.concat(
    present.flatMap(([field, value]) =>
      typeof value === "number"
        ? [varint(field * 8), varint(value)]
        : [varint(field * 8 + 2), framed(Buffer.from(value))],
    ),
  );
}

export const command = (type: number, ...pairs) => Buffer.concat([Buffer.of(type), framed(fields(...pairs))]);

export const local = (number: number) => fields([1, fields([1, "ID:connection"], [1, number])]);
export const xa = (formatId: number, name: string) => fields([2, fields([1, formatId], [2, "b"], [3, name])]);

const QUEUE = fields([1, 0], [2, "q"]);

/** The body stands where the OpenWire message would. */
export const add = (id: string, transaction?: Buffer) =>
  command(CommandType.addMessage, [1, transaction], [2, QUEUE], [3, id], [4, id]);
export const remove = (id: string, transaction?: Buffer) =>
  command(CommandType.removeMessage, [1, transaction], [2, QUEUE], [3, id]);
export const prepare = (transaction: Buffer) => command(CommandType.prepare, [1, transaction]);
export const commit = (transaction: Buffer) => command(CommandType.commit, [1, transaction]);
export const rollback = (transaction: Buffer) => command(CommandType.rollback, [1, transaction]);
export const copiesOf = (file: number) => command(CommandType.rewrittenFile, [1, file]);
export const trace = () => command(CommandType.trace, [1, "LOADED"]);

function record(type: number, data: Buffer): Buffer {
  const header = Buffer.of(0, 0, 0, 0, type);
  header.writeUInt32BE(data.length + header.length);
  return Buffer.concat([header, data]);
}

export function batch(...commands: Buffer[]): Buffer {
  const records = Buffer.concat(commands.map((data) => record(1, data)));
  const sizes = Buffer.alloc(12);
  sizes.writeUInt32BE(records.length);
  // A zlib stream ends with the Adler-32 of what it holds.
  deflateSync(records).subarray(-4).copy(sizes, 8);
  return Buffer.concat([record(2, Buffer.concat([Buffer.from("WRITE BATCH"), sizes])), records]);
}

/** Each file is given as its pieces, and is followed by unused space. */
export function writeJournal(directory: string, files: Record<number, Buffer[]>): string {
  fs.mkdirSync(directory, { recursive: true });
  for (const [number, pieces] of Object.entries(files)) {
    fs.writeFileSync(path.join(directory, `db-${number}.log`), Buffer.concat([...pieces, Buffer.alloc(100)]));
  }
  return directory;
}
