import type { Credentials, Peer } from "@ferrymq/commands";

/** A JSON object in base64url, and two more parts. */
const TOKEN = /^e[wy][\w-]+\.[\w-]+\.[\w-]*$/;

/** The password if that looks like a JSON Web Token or, if there is no password, the bearer header's. */
export function tokenOf({ password }: Credentials, { headers }: Peer): string | undefined {
  const given = password || String(headers?.authorization ?? "").match(/^bearer +(.*)$/i)?.[1] || "";
  // A token that was read from a file ends in a line break, and one that was copied from a header begins with its scheme.
  const token = given.trim().replace(/^bearer +/i, "");
  return TOKEN.test(token) ? token : undefined;
}
