import type { Federation } from "@ferrymq/commands";

/** Of the records that hold the link-state table's entries, of which there may be millions. */
export const ENTRY_PREFIX = "fact/";

/** The network's stored records. It keeps a copy of all but the table's entries. */
export class Records {
  /** Of the entries that were there at the start. */
  readonly entryKeys: string[] = [];
  readonly #federation: Federation;
  readonly #values = new Map<string, string>();

  constructor(federation: Federation) {
    this.#federation = federation;
    federation.records.forEach((value, key) => {
      if (key.startsWith(ENTRY_PREFIX)) this.entryKeys.push(key);
      else this.#values.set(key, value);
    });
  }

  get(key: string): string | undefined {
    return this.#values.get(key);
  }

  set(key: string, value: string | undefined): void {
    if (value === this.get(key)) return;
    if (value === undefined) this.#values.delete(key);
    else this.#values.set(key, value);
    this.#federation.setRecord(key, value);
  }

  /** The records under a prefix, by the rest of their keys. */
  under(prefix: string): [string, string][] {
    return [...this.#values]
      .filter(([key]) => key.startsWith(prefix))
      .map(([key, value]) => [key.slice(prefix.length), value]);
  }
}
