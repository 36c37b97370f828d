import fs from "node:fs";
import path from "node:path";
import { REPOSITORY, temporaryDirectory } from "../../test-support/files.ts";
import type { BrokerProcess } from "../support/broker.ts";

const STANDARD_PORTS: Record<string, string> = {
  1883: "mqtt",
  5672: "amqp",
  8161: "admin",
  61613: "stomp",
  61614: "ws",
  61616: "openwire",
};

/** The first code block under that heading of a page in `docs/`, and the text block after it, which is its output. */
export function exampleOf(page: string, heading: string, { ports }: BrokerProcess): { code: string; output: string } {
  const sections = fs.readFileSync(path.join(REPOSITORY, "docs", page), "utf8").split(/^#+ /m);
  const section = sections.find((each) => each.startsWith(`${heading}\n`)) ?? "";
  const [, code, output] = /```\w+\n(.*?)```\s+```text\n(.*?)```/s.exec(section) ?? [];
  if (code === undefined) throw new Error(`${page} has no example with its output under "${heading}"`);
  const moved = code.replace(/\d+/g, (number) => `${ports[STANDARD_PORTS[number]] ?? number}`);
  return { code: moved, output };
}

/** A user's folder, with the client libraries installed and this one file in it. Returns the file's path. */
export function saveAs(name: string, code: string): string {
  const folder = temporaryDirectory({ [name]: code });
  fs.symlinkSync(path.join(REPOSITORY, "e2e/node_modules"), path.join(folder, "node_modules"));
  return path.join(folder, name);
}
