import { valueToText } from "@ferrymq/commands";
import { SIZE_BYTES } from "../wire/decoder.ts";
import { longValue } from "../wire/primitives.ts";
import type { AnyStructure, Field, Layout, Throwable } from "../wire/schema.ts";
import { LAYOUT_BY_KIND } from "../wire/structures.ts";
import { isByteSequence, isDestination, javaClassOf, javaFieldOf } from "./java-names.ts";
import { escapeText } from "./xml.ts";

/** A multiple of three, so that the Base64 of the pieces can be joined. */
const PIECE_BYTES = 48 * 1024;

const JMS_CLASS = /^(?:javax|jakarta)\.jms\.(\w+)$/;

/** A response's body, whose pieces are made as the client reads them. They can be read once. */
export interface PiecedBody {
  readonly length: number;
  readonly pieces: Iterable<Buffer>;
}

/**
 * A command as the client reads it: the length of its XML, and then the XML. `exceptionPackage` is where the client has
 * the exceptions of JMS, if it is known to trust them.
 */
export function writeCommand(command: AnyStructure, exceptionPackage?: string): PiecedBody {
  const writer = new CommandWriter(exceptionPackage);
  writer.structure(javaClassOf(command.kind), command);
  return writer.finish();
}

class CommandWriter {
  /** Each large body with the XML before it. Its subscribers share it, so it is not encoded ahead of time. */
  readonly #sections: { readonly xml: Buffer; readonly bytes: Buffer }[] = [];
  readonly #exceptionPackage: string | undefined;
  #xml = "";

  constructor(exceptionPackage: string | undefined) {
    this.#exceptionPackage = exceptionPackage;
  }

  structure(name: string, structure: AnyStructure, attributes = ""): void {
    const layout = LAYOUT_BY_KIND.get(structure.kind) as Layout;
    const values = structure as AnyStructure & Record<string, unknown>;
    this.#xml += `<${name}${attributes}>`;
    if (isDestination(layout)) {
      this.#xml += `${element("string", values.name as string)}<null/>`;
    } else {
      for (const field of layout.fields) {
        const value = values[field.name] ?? field.absent;
        if (value !== field.absent) this.#value(javaFieldOf(layout, field), field, value);
      }
    }
    this.#xml += `</${name}>`;
  }

  finish(): PiecedBody {
    const sections = this.#sections;
    const end = Buffer.from(this.#xml);
    const size = sections.reduce((sum, { xml, bytes }) => sum + xml.length + base64Length(bytes), end.length);
    const prefix = Buffer.alloc(SIZE_BYTES);
    prefix.writeUInt32BE(size);
    function* pieces(): Generator<Buffer> {
      yield prefix;
      for (const { xml, bytes } of sections) {
        yield xml;
        for (let start = 0; start < bytes.length; start += PIECE_BYTES) {
          yield Buffer.from(bytes.toString("base64", start, start + PIECE_BYTES));
        }
      }
      yield end;
    }
    return { length: SIZE_BYTES + size, pieces: sections.length > 0 ? pieces() : [Buffer.concat([prefix, end])] };
  }

  #value(name: string, field: Field, value: unknown): void {
    switch (field.kind) {
      case "boolean":
      case "byte":
      case "int":
      case "string":
        this.#xml += element(name, String(value));
        break;
      case "long":
        this.#xml += element(name, valueToText(longValue(value as number)));
        break;
      case "bytes":
      case "magic":
        if (isByteSequence(field)) this.#byteSequence(name, value as Buffer);
        else this.#bytes(name, value as Buffer);
        break;
      case "throwable":
        this.#xml += throwableXml(name, value as Throwable, this.#exceptionPackage);
        break;
      case "nested":
      case "cached":
        this.structure(name, value as AnyStructure, ` class="${javaClassOf((value as AnyStructure).kind)}"`);
        break;
      case "array":
        this.#array(name, value as (AnyStructure | null)[]);
        break;
    }
  }

  #array(name: string, items: readonly (AnyStructure | null)[]): void {
    this.#xml += `<${name}>`;
    for (const item of items) {
      if (item === null) this.#xml += "<null/>";
      else this.structure(javaClassOf(item.kind), item);
    }
    this.#xml += `</${name}>`;
  }

  #byteSequence(name: string, bytes: Buffer): void {
    this.#xml += `<${name}>`;
    this.#bytes("data", bytes);
    this.#xml += `<offset>0</offset><length>${bytes.length}</length></${name}>`;
  }

  #bytes(name: string, bytes: Buffer): void {
    this.#xml += `<${name}>`;
    if (bytes.length <= PIECE_BYTES) {
      this.#xml += bytes.toString("base64");
    } else {
      this.#sections.push({ xml: Buffer.from(this.#xml), bytes });
      this.#xml = "";
    }
    this.#xml += `</${name}>`;
  }
}

/** The client drops its connection at a class that it lacks or does not trust, as by default those of JMS. */
function throwableXml(name: string, { className, message }: Throwable, exceptionPackage: string | undefined): string {
  const jmsName = JMS_CLASS.exec(className ?? "")?.[1];
  if (jmsName !== undefined && exceptionPackage === undefined) {
    return `<${name}>${element("detailMessage", `${jmsName}: ${message}`)}</${name}>`;
  }
  const known = jmsName === undefined ? className : `${exceptionPackage}.${jmsName}`;
  return `<${name} class="${known}">${element("detailMessage", message ?? "")}</${name}>`;
}

function element(name: string, text: string): string {
  return `<${name}>${escapeText(text)}</${name}>`;
}

function base64Length({ length }: Buffer): number {
  return Math.ceil(length / 3) * 4;
}
