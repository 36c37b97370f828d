/** Turns the text of one level into what a protocol can carry, and back, without loss. */
export interface Spelling {
  write(level: string): string;
  read(text: string): string;
}

/**
 * Writes each reserved character as `%XX`. A `%` is itself escaped only where it would be read as such an escape,
 * so that an ordinary name like `100%` or `a%20b` is spelt the same everywhere.
 */
function percentEscaping(reserved: string): Spelling {
  const escapeOf = (character: string): string =>
    `%${character.charCodeAt(0).toString(16).toUpperCase().padStart(2, "0")}`;
  const codes = [...reserved].map((character) => escapeOf(character).slice(1)).join("|");
  const needsEscape = new RegExp(`[${reserved}]|%(?=(?:25)*(?:${codes}))`, "g");
  const escapes = new RegExp(`%(?:${codes}|25(?=(?:25)*(?:${codes})))`, "g");
  return {
    write: (level) => level.replace(needsEscape, escapeOf),
    read: (text) => text.replace(escapes, decodeURIComponent),
  };
}

const SWAPS: Record<string, string> = { ".": "/", "/": ".", "*": "+", "+": "*", ">": "#", "#": ">" };
const swap = (text: string): string => text.replace(/[./*+>#]/g, (character) => SWAPS[character]);
const listAndOptionMarks = percentEscaping(",?");
const wildcardMarks = percentEscaping("+#\0");
/** Unescaped, such a level would be a lone `+` or `#`, whose dotted spelling is a wildcard's. So it stands for itself. */
const LONE_ESCAPED_WILDCARD = /^%(?:25)*2[B3]$/;

/** ActiveMQ's spelling, which swaps the separators and wildcards of MQTT with its own: `v1.2` is `v1/2`. */
export const DOTTED: Spelling = {
  write: (level) => listAndOptionMarks.write(swap(level)),
  read: (text) => swap(listAndOptionMarks.read(text)),
};

/** MQTT's spelling, in which a topic name cannot hold a wildcard character or NUL. */
export const SLASHED: Spelling = {
  write: (level) => (LONE_ESCAPED_WILDCARD.test(level) ? level : wildcardMarks.write(level)),
  read: (text) => (LONE_ESCAPED_WILDCARD.test(text) ? text : wildcardMarks.read(text)),
};
