/** The text itself, unless it starts with Jetty's `OBF:`. */
export function revealObfuscated(text: string): string {
  if (!text.startsWith("OBF:")) return text;
  // Each byte is four digits in base 36, mixed with the byte at the other end.
  const groups = text.slice("OBF:".length).match(/U?[0-9a-z]{4}/g) ?? [];
  const bytes = groups.map((group) => {
    const number = Number.parseInt(group.slice(-4), 36);
    const [high, low] = [number >> 8, number & 0xff];
    return group.startsWith("U") ? high : (high + low - 254) / 2;
  });
  return Buffer.from(bytes).toString();
}
