export const MIB = 1024 * 1024;

/** "0", "1", "2" and so on. */
export function numbered(count: number, first = 0): string[] {
  return Array.from({ length: count }, (_, index) => String(first + index));
}

/** Numbered bodies of this many bytes, which `numbersOf` reads back. */
export function padded(count: number, bytes: number): string[] {
  return numbered(count).map((text) => text.padEnd(bytes));
}

export function numbersOf(messages: { text: string }[]): string[] {
  return messages.map(({ text }) => text.trimEnd());
}

/** White space may group the digits. */
export function hex(digits: string): Buffer {
  return Buffer.from(digits.replace(/\s/g, ""), "hex");
}
