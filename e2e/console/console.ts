import type { Browser, BrowserContext, BrowserContextOptions, Locator, Page } from "playwright-core";
import { afterEach, expect } from "vitest";
import { PATIENCE_MS } from "../../test-support/waiting.ts";
import { adminUrl } from "../support/admin.ts";
import type { BrokerProcess } from "../support/broker.ts";
import { launchChromium } from "../support/chromium.ts";
import { startNetwork } from "../support/network.ts";

/** For names, headers and bodies. If any of it became an element, the test would fail. */
export const MARKUP = `"><img data-injected src=x onerror=alert(1)><script data-injected>alert(2)</script>&amp;`;

let chromium: Promise<Browser> | undefined;
const opened: ConsolePage[] = [];

/** A — B — C, with the console on A. */
export function startThreeBrokers(configOfA: Record<string, unknown> = {}) {
  const nodes = { A: { to: ["B"], admin: true, config: configOfA }, B: { to: ["C"] }, C: {} };
  return startNetwork(nodes, { connector: { duplex: true, networkTTL: 3 } });
}

interface ConsoleOptions extends BrowserContextOptions {
  /** By default, Chromium. */
  browser?: Browser;
}

/** The console of a broker or at a URL, in a browser profile of its own. `address` is what follows `#/`. */
export async function openConsole(where: BrokerProcess | string, address = "", options: ConsoleOptions = {}) {
  const { browser, ...contextOptions } = options;
  if (browser === undefined) chromium ??= launchChromium();
  const viewport = { width: 1280, height: 800 };
  const context = await (browser ?? (await chromium)).newContext({ viewport, ...contextOptions });
  await context.addInitScript(reportWhatMustNotHappen);
  return openTab(context, typeof where === "string" ? where : adminUrl(where), address);
}

async function openTab(context: BrowserContext, url: string, address: string): Promise<ConsolePage> {
  const view = new ConsolePage(await context.newPage(), url);
  opened.push(view);
  await view.visit(address);
  return view;
}

export function addressOf(page: string, params: Record<string, string>): string {
  return `${page}?${new URLSearchParams(params)}`;
}

/** Runs in the page. */
function reportWhatMustNotHappen(): void {
  addEventListener("securitypolicyviolation", (event) => console.error(`Violated ${event.violatedDirective}`));
  new MutationObserver(() => {
    if (document.querySelector("[data-injected]")) console.error("Users' text became markup");
  }).observe(document, { childList: true, subtree: true });
}

class ConsolePage {
  readonly page: Page;
  /** Any of these fails the test. */
  readonly faults: string[] = [];
  readonly #url: string;
  readonly #expectedFailures: RegExp[] = [];

  constructor(page: Page, url: string) {
    this.page = page;
    this.#url = url;
    page.setDefaultTimeout(PATIENCE_MS);
    page.on("pageerror", (error) => this.faults.push(String(error.stack)));
    page.on("console", (message) => {
      const text = `${message.text()} ${message.location().url}`;
      const isExpected = text.startsWith("Failed to load") && this.#expectedFailures.some((each) => each.test(text));
      // Over plain HTTP, anywhere but on loopback, Chromium says that it ignores this header.
      if (text.startsWith("The Cross-Origin-Opener-Policy header")) return;
      if (["error", "warning"].includes(message.type()) && !isExpected) this.faults.push(text);
    });
    page.on("request", (request) => {
      if (
        !request
          .url()
          .replace(/^blob:/, "")
          .startsWith(`${url}/`)
      )
        this.faults.push(`Loaded ${request.url()}`);
    });
  }

  /** Chromium logs each failed request as an error, even one that a test brings about. */
  expectFailedRequests(pattern: RegExp): void {
    this.#expectedFailures.push(pattern);
  }

  async visit(address: string): Promise<void> {
    await this.page.goto(`${this.#url}/#/${address}`);
  }

  /** Another tab of the same browser. */
  newTab(address: string): Promise<ConsolePage> {
    return openTab(this.page.context(), this.#url, address);
  }

  /** Fills in the fields for a destination: the open dialog's, or else the page's. */
  async name(kind: "Queue" | "Topic", name: string): Promise<void> {
    await this.page.getByLabel("Kind").selectOption(kind);
    await this.page.getByLabel("Name", { exact: true }).fill(name);
  }

  async filter(selector: string): Promise<void> {
    await this.page.getByLabel("Selector").fill(selector);
    await this.page.keyboard.press("Enter");
  }

  /** Waits for the note of a result that has this text, and returns its tone. */
  async toast(text: string | RegExp): Promise<string> {
    const classes = await this.page.locator(".toast").filter({ hasText: text }).last().getAttribute("class");
    return classes.replace("toast tone-", "");
  }

  async logIn(username: string, password: string): Promise<void> {
    await this.page.getByLabel("User name").fill(username);
    await this.page.getByLabel("Password").fill(password);
    await this.page.keyboard.press("Enter");
  }

  get dialog(): Locator {
    return this.page.getByRole("dialog");
  }

  button(name: string, within: Locator = this.page.getByRole("main")): Locator {
    return within.getByRole("button", { name, exact: true });
  }

  link(name: string): Locator {
    return this.page.getByRole("main").getByRole("link", { name, exact: true });
  }

  region(name: string): Locator {
    return this.page.getByRole("region", { name, exact: true });
  }

  row(text: string): Locator {
    return this.page.getByRole("row").filter({ hasText: text });
  }

  async sees(text: string | RegExp, within: Locator = this.page.locator("body")): Promise<void> {
    await within.getByText(text).first().waitFor();
  }

  /** Presses the open dialog's button, and waits until it has done its work. */
  async confirm(verb: string): Promise<void> {
    await this.button(verb, this.dialog).click();
    await this.dialog.waitFor({ state: "detached" });
  }

  /** The text of each cell under a heading, less its badges. */
  column(table: string, heading: string): Promise<string[]> {
    return this.page.getByRole("table", { name: table, exact: true }).evaluateAll((tables, title) => {
      const [head, ...rows] = tables.flatMap((each) => [...(each as HTMLTableElement).rows]);
      const index = [...(head?.cells ?? [])].findIndex((cell) => cell.textContent === title);
      return rows.map((row) => row.cells[index].firstChild?.firstChild?.textContent ?? "");
    }, heading);
  }

  /** The first value that stands under or beside a name. */
  value(name: string, within: Locator = this.page.getByRole("main")): Promise<string | null> {
    const term = within.locator("dt").and(within.getByText(name, { exact: true }));
    return term.locator("+ dd").first().textContent();
  }
}

afterEach(async () => {
  const views = opened.splice(0);
  const faults = views.flatMap((view) => view.faults);
  await Promise.all([...new Set(views.map(({ page }) => page.context()))].map((context) => context.close()));
  expect(faults).toEqual([]);
});
