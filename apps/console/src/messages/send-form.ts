import type { Input } from "@ferrymq/admin/api";
import { textIn } from "../components/fields.tsx";

export function messageIn(form: FormData): Omit<Input<"send">, "destination"> {
  const optional = (name: string): string | undefined => textIn(form, name).trim() || undefined;
  const number = (name: string, scale = 1): number | undefined =>
    optional(name) === undefined ? undefined : Math.round(Number(optional(name)) * scale);
  return {
    body: textIn(form, "body"),
    encoding: form.has("base64") ? "base64" : "utf8",
    properties: propertiesIn(form),
    persistent: form.has("persistent"),
    retain: form.has("retain"),
    priority: number("priority"),
    timeToLiveMs: number("timeToLive", 1000),
    delayMs: number("delay", 1000),
    count: number("count"),
    correlationId: optional("correlationId"),
    replyTo: optional("replyTo"),
    type: optional("type"),
    contentType: optional("contentType"),
    groupId: optional("groupId"),
  };
}

function propertiesIn(form: FormData): Input<"send">["properties"] {
  const column = (name: string): string[] => form.getAll(name).map(String);
  const [types, values] = [column("propertyType"), column("propertyValue")];
  if (column("propertyName").some((name) => name.trim() === "")) throw new Error("Each property needs a name");
  return column("propertyName").map((name, index) => ({
    name: name.trim(),
    value: typedValue(name, types[index], values[index]),
  }));
}

function typedValue(name: string, type: string, text: string): string | number | boolean {
  if (type === "string") return text;
  const word = text.trim().toLowerCase();
  if (type === "boolean") {
    if (word !== "true" && word !== "false") throw new Error(`The property ${name} must be true or false`);
    return word === "true";
  }
  const number = Number(word);
  if (word === "" || !Number.isFinite(number)) throw new Error(`The property ${name} must be a number, such as 12.5`);
  if (/^[-+]?\d+$/.test(word) && !Number.isSafeInteger(number)) {
    throw new Error(`The property ${name} has too many digits to be sent exactly as a number; send it as text`);
  }
  return number;
}
