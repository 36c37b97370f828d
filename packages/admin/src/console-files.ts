import fs from "node:fs/promises";
import path from "node:path";
import type { Hono } from "hono";
import { getMimeType } from "hono/utils/mime";
import type { Env } from "./env.ts";

/** The addresses that another site may link to. They do nothing but show the console. */
export function isConsolePage(pathname: string): boolean {
  return /^\/(index\.html|admin\/?)?$/.test(pathname);
}

/** The files are listed once, and a request only picks from that list, so no path can lead elsewhere. */
export function addConsoleFiles(app: Hono<Env>, directory: string): void {
  let listing: Promise<Map<string, string>> | undefined;

  // Where ActiveMQ's console is, and so where bookmarks lead. The way back is relative, for a proxy's sake.
  app.on("GET", ["/admin", "/admin/*"], (context) =>
    context.redirect("../".repeat(context.req.path.split("/").length - 2) || "./"),
  );

  app.get("*", async (context) => {
    listing ??= listFiles(directory);
    const file = (await listing).get(context.req.path === "/" ? "/index.html" : context.req.path);
    if (file === undefined) return context.notFound();
    const type = getMimeType(file) ?? "application/octet-stream";
    return context.body(await fs.readFile(file), 200, { "content-type": type });
  });
}

async function listFiles(directory: string): Promise<Map<string, string>> {
  const entries = await fs.readdir(directory, { recursive: true, withFileTypes: true }).catch(() => []);
  const files = entries.filter((entry) => entry.isFile()).map(({ parentPath, name }) => path.join(parentPath, name));
  return new Map(files.map((file) => [`/${path.relative(directory, file).replaceAll(path.sep, "/")}`, file]));
}
