// Distinguished names, as RFC 4514 spells them.

/** The most specific comes first. */
export function partsOf(dn: string): string[] {
  return (dn.match(/(?:\\.|[^,\\])+/gs) ?? []).map((part) => part.trimStart());
}

/** `a,b` of `cn=a\,b`. */
export function valueOfPart(part: string): string {
  return part
    .slice(part.indexOf("=") + 1)
    .replace(/((?:\\[\da-f]{2})+)|\\(.)/gis, (_escape, hex?: string, character = "") =>
      hex === undefined ? character : Buffer.from(hex.replaceAll("\\", ""), "hex").toString(),
    );
}

export function isUnder(dn: string, base: string): boolean {
  const [own, ofBase] = [dn, base].map((name) => partsOf(name).map((part) => part.trim().toLowerCase()));
  return ofBase.every((part, index) => own.at(index - ofBase.length) === part);
}
