import { Destination } from "@ferrymq/commands";
import type { Config } from "./schema/config.ts";

const SECRET_KEY = /password|passphrase|secret|token|credential/i;
const HIDDEN = "(hidden)";
/** A fleet's whole list of users would help nobody, and clients would wait while it was copied. */
const MAX_ITEMS_SHOWN = 1000;

/** Plain data that is safe to hand to someone else. It goes by the names of keys, so that a new secret is caught too. */
export function withoutSecrets(config: Config): unknown {
  // A webhook's path is often its password.
  const bridges = config.bridges.map((bridge) => ({ ...bridge, url: bridge.shownUrl }));
  // Nobody can tell which of a plugin's options are secret.
  return cleaned({ ...config, bridges, plugins: config.plugins.map((plugin) => ({ ...plugin, options: HIDDEN })) });
}

function cleaned(value: unknown): unknown {
  if (typeof value === "string") return withoutUrlSecrets(value);
  if (typeof value !== "object" || value === null) return value;
  if (value instanceof Destination) return value.key;
  if (Array.isArray(value)) {
    const shown = value.slice(0, MAX_ITEMS_SHOWN).map(cleaned);
    return value.length > shown.length ? [...shown, `and ${value.length - shown.length} more`] : shown;
  }
  const entries = value instanceof Map ? [...value] : Object.entries(value);
  const present = entries.filter(([, item]) => item !== undefined);
  return Object.fromEntries(present.map(([key, item]) => [key, SECRET_KEY.test(key) ? HIDDEN : cleaned(item)]));
}

function withoutUrlSecrets(text: string): string {
  // A web service may take its key as the user name, or under any name in the query.
  if (/^https?:\/\//i.test(text)) return text.replace(/\/\/.*@/s, `//${HIDDEN}@`).replace(/\?.*/s, `?${HIDDEN}`);
  return text
    .replace(/(:\/\/[^:/@]*:).*@/s, `$1${HIDDEN}@`)
    .replace(/([?&;][\w.]*(?:password|pwd|secret|token)\w*=)[^&]*/gi, `$1${HIDDEN}`);
}
