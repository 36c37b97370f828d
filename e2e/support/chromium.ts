import { once } from "node:events";
import http from "node:http";
import type { AddressInfo } from "node:net";
import { type Browser, chromium, type Page } from "playwright-core";
import { cleanUpLater } from "../../test-support/cleanup.ts";
import { requireProgram } from "./programs.ts";

/** Debian's Chromium, until the test file ends. */
export async function launchChromium(moreArgs: string[] = []): Promise<Browser> {
  const executablePath = requireProgram("chromium", "chromium");
  // With no real name resolved, the browser's own background requests cannot leave the machine. A `.test` name leads to
  // loopback, but the browser treats it as another machine's.
  const args = ["--no-proxy-server", "--host-resolver-rules=MAP *.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"];
  const browser = await chromium.launch({ executablePath, args: [...args, ...moreArgs] });
  cleanUpLater(() => browser.close());
  return browser;
}

/** An empty page, served from loopback, with these script files loaded. */
export async function openPage(...scriptFiles: string[]): Promise<Page> {
  const server = http.createServer((_request, response) => {
    response.setHeader("content-type", "text/html; charset=utf-8").end("<!doctype html><title>Test page</title>");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  cleanUpLater(() => server.close());

  const page = await (await launchChromium()).newPage();
  await page.goto(`http://127.0.0.1:${(server.address() as AddressInfo).port}/`);
  for (const path of scriptFiles) await page.addScriptTag({ path });
  return page;
}
