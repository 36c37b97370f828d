// ActiveMQ writes "not set" as 0 or -1. These are conversions for `Element.setting`.

export function unlessZero(text: string): string | undefined {
  return /^\s*(0|-1)\s*$/.test(text) ? undefined : text;
}

export function unlessNegative(text: string): string | undefined {
  return text.trim().startsWith("-") ? undefined : text;
}

export function unlessEmpty(text: string): string | undefined {
  return text === "" ? undefined : text;
}
