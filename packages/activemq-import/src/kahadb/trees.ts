// The two structures that KahaDB keeps in its index file, and how Java writes what is in them.

import type { ByteReader } from "@ferrymq/openwire/stored-form";
import type { Location } from "./journal.ts";
import type { PageFile } from "./page-file.ts";

/** `bytes` are all of the input, for a value that is in another encoding. */
export type Read<Value> = (input: ByteReader, bytes: Buffer) => Value;

export const readLong = (input: ByteReader): number => input.int64();
export const readText = (input: ByteReader): string => input.text(input.uint16());
export const readFlag = (input: ByteReader): boolean => input.uint8() !== 0;
export const readLocation = (input: ByteReader): Location => ({ file: input.int32(), offset: input.int32() });

export function readOptional<Value>(input: ByteReader, read: (input: ByteReader) => Value): Value | undefined {
  return readFlag(input) ? read(input) : undefined;
}

export function readMany<Value>(count: number, read: () => Value): Value[] {
  const values: Value[] = [];
  while (values.length < count) values.push(read());
  return values;
}

const MAX_DEPTH = 32;

interface TreeNode<Key, Value> {
  readonly keys: readonly Key[];
  /** Only a branch has them: one more than it has keys. */
  readonly children?: readonly number[];
  readonly values: readonly Value[];
}

/** A B+ tree. Java and JavaScript order both strings and numbers alike. */
export class Tree<Key extends string | number, Value> {
  readonly #pages: PageFile;
  readonly #root: number;
  readonly #readKey: Read<Key>;
  readonly #readValue: Read<Value>;
  /** The nodes on the way to the last key that was looked up, by depth. The next key is mostly near it. */
  readonly #path: { readonly page: number; readonly node: TreeNode<Key, Value> }[] = [];

  constructor(pages: PageFile, root: number, readKey: Read<Key>, readValue: Read<Value>) {
    this.#pages = pages;
    this.#root = root;
    this.#readKey = readKey;
    this.#readValue = readValue;
  }

  get(key: Key): Value | undefined {
    for (let [page, depth] = [this.#root, 0]; ; depth++) {
      if (this.#path[depth]?.page !== page) this.#path[depth] = { page, node: this.#node(page, depth) };
      const { keys, children, values } = this.#path[depth].node;
      const last = keys.findLastIndex((each) => each <= key);
      if (children === undefined) return keys[last] === key ? values[last] : undefined;
      page = children[last + 1];
    }
  }

  /** In order of key. */
  *entries(): Generator<[Key, Value]> {
    const waiting = [{ page: this.#root, depth: 0 }];
    let previous: Key | undefined;
    for (let next = waiting.pop(); next !== undefined; next = waiting.pop()) {
      const depth = next.depth + 1;
      const { keys, children = [], values } = this.#node(next.page, next.depth);
      waiting.push(...children.map((page) => ({ page, depth })).reverse());
      for (const [index, value] of values.entries()) {
        if (previous !== undefined && keys[index] <= previous) throw this.#pages.damageAt(next.page);
        previous = keys[index];
        yield [previous, value];
      }
    }
  }

  #node(page: number, depth: number): TreeNode<Key, Value> {
    if (depth > MAX_DEPTH) throw this.#pages.damageAt(page);
    return this.#pages.read(page, (input, bytes) => {
      const keys = readMany(input.int16(), () => this.#readKey(input, bytes));
      if (readFlag(input)) return { keys, children: readMany(keys.length + 1, () => input.int64()), values: [] };
      return { keys, values: keys.map(() => this.#readValue(input, bytes)) };
    });
  }
}

const NO_PAGE = -1;

/** A linked list of pages, whose entries are named. */
export function readList<Value>(pages: PageFile, head: number, readValue: Read<Value>): Map<string, Value> {
  const entries = new Map<string, Value>();
  for (let [page, count] = [head, 0]; page !== NO_PAGE; count++) {
    if (count > pages.pageCount) throw pages.damageAt(page);
    page = pages.read(page, (input, bytes) => {
      const next = input.int64();
      for (let left = input.int16(); left > 0; left--) entries.set(readText(input), readValue(input, bytes));
      return next;
    });
  }
  return entries;
}
