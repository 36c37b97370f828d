import { createHash, X509Certificate } from "node:crypto";
import { expect, test } from "vitest";
import { Authority } from "../../test-support/certificates.ts";
import { expectSoon } from "../../test-support/waiting.ts";
import { ADMIN, OPERATORS } from "../support/admin.ts";
import { type BrokerProcess, runFerrymq, startBroker } from "../support/broker.ts";
import { launchChromium } from "../support/chromium.ts";
import { launchFirefox } from "../support/firefox.ts";
import { connectStomp } from "../support/stomp.ts";
import { openConsole } from "./console.ts";
import { startNginx } from "./nginx.ts";

const LOGIN = { FERRYMQ_USER: ADMIN.user, FERRYMQ_PASSWORD: ADMIN.password };

/** Uses all that depends on the browser or the way to the broker: the cookie, the stream, dialogs and changes. */
async function work(view, broker: BrokerProcess) {
  const stomp = await connectStomp(broker.ports.stomp);
  await stomp.sendAll("/queue/work", ["keep", "drop"]);
  await view.logIn(ADMIN.user, ADMIN.password);
  await view.region("Deepest queues").getByRole("link", { name: "work" }).click();
  await view.row("drop").getByRole("checkbox").check();
  await view.button("Delete").click();
  await view.confirm("Delete");
  expect(await stomp.held("/queue/work")).toEqual(["keep"]);

  const tail = await view.newTab("topic?name=news");
  await tail.sees(/^Live$/);
  await tail.button("Send a message").click();
  await tail.dialog.getByLabel("Body").fill("live");
  await tail.confirm("Send");
  await expectSoon(() => tail.column("messages", "Body")).toEqual(["live"]);

  for (const each of [view, tail]) each.expectFailedRequests(/401/);
  await tail.page.getByRole("button", { name: "Log out" }).click();
  await tail.sees("Log in to FerryMQ");
  await view.page.reload();
  await view.sees("Log in to FerryMQ");
}

test("the console works in Firefox", async () => {
  const broker = await startBroker({ config: { admin: OPERATORS } });
  await work(await openConsole(broker, "", { browser: await launchFirefox() }), broker);
});

test("the console and the command line work over HTTPS", async () => {
  const authority = new Authority();
  const { cert, certFile, keyFile } = authority.issueServer();
  const broker = await startBroker({
    config: { admin: { ...OPERATORS, https: true }, sslContext: { certificate: certFile, key: keyFile } },
  });
  const url = `https://127.0.0.1:${broker.ports.admin}`;
  const publicKey = new X509Certificate(cert).publicKey.export({ type: "spki", format: "der" });
  const trusted = createHash("sha256").update(publicKey).digest("base64");
  const browser = await launchChromium([`--ignore-certificate-errors-spki-list=${trusted}`]);
  await work(await openConsole(url, "", { browser }), broker);

  const env = { ...LOGIN, NODE_EXTRA_CA_CERTS: authority.certFile };
  expect(await runFerrymq(["receive", "work", "--url", url], { env })).toMatchObject({ code: 0, stdout: "keep" });
});

test("the console and the command line work behind a reverse proxy, under a path", async () => {
  const broker = await startBroker({ config: { admin: OPERATORS } });
  const port = await startNginx(`location /tools/mq/ {
    proxy_pass http://127.0.0.1:${broker.ports.admin}/;
    proxy_set_header Host $http_host;
  }`);
  // Under a name, the browser does not count the page as secure, and withholds some of its features.
  const url = `http://mq.test:${port}/tools/mq`;
  const view = await openConsole(url);
  await view.page.goto(`${url}/admin/`);
  expect(view.page.url()).toBe(`${url}/`);
  await work(view, broker);

  const args = ["receive", "work", "--url", `http://127.0.0.1:${port}/tools/mq/`];
  expect(await runFerrymq(args, { env: LOGIN })).toMatchObject({ code: 0, stdout: "keep" });

  await view.logIn(ADMIN.user, ADMIN.password);
  await view.page.getByRole("complementary").waitFor();
  view.expectFailedRequests(/502/);
  await broker.kill();
  await view.sees("The broker does not answer (HTTP 502)");
});
