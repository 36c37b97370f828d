import { once } from "node:events";
import http from "node:http";
import { expect, test } from "vitest";
import { cleanUpLater } from "../../test-support/cleanup.ts";
import { ADMIN, OPERATORS, request } from "../support/admin.ts";
import { startBroker } from "../support/broker.ts";
import { launchChromium } from "../support/chromium.ts";

test("over plain HTTP, only a configured site's page can take a message through a logged-in browser", async () => {
  const pages = http.createServer((_request, response) => {
    response.writeHead(200, { "content-type": "text/html", "referrer-policy": "no-referrer" }).end("<!doctype html>");
  });
  await once(pages.listen(0, "127.0.0.1"), "listening");
  cleanUpLater(() => pages.close());
  const [stranger, friend] = ["stranger", "friend"].map((name) => `http://${name}.test:${pages.address().port}`);
  const config = { admin: OPERATORS, http: { allowedHosts: ["broker.test"], allowedOrigins: [friend] } };
  const { ports } = await startBroker({ admin: true, config });
  const target = "/api/message/orders?type=queue&readTimeout=0";
  const url = `http://broker.test:${ports.admin}${target}`;
  await request(ports.admin, target, { login: ADMIN, body: "first" });

  const httpCredentials = { username: ADMIN.user, password: ADMIN.password };
  const page = await (await launchChromium()).newPage({ httpCredentials });
  await page.goto(stranger);
  await page.evaluate(async (url) => {
    await Object.assign(new Image(), { src: url })
      .decode()
      .catch(() => {});
    await fetch(url, { mode: "no-cors", credentials: "include" }).catch(() => {});
  }, url);
  await page.evaluate((url) => location.assign(url), url);
  await page.waitForURL(url);
  expect(await page.textContent("body")).toContain("does not show which site");

  await page.goto(friend);
  const headers = { authorization: `Basic ${btoa(`${ADMIN.user}:${ADMIN.password}`)}` };
  const taken = page.evaluate(async ([url, headers]) => (await fetch(url, { headers })).text(), [url, headers]);
  expect(await taken).toBe("first");
});
