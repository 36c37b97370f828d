// Later versions of Playwright need a command, `emulation.setMediaFeaturesOverride`, that Firefox ESR does not have.
import { type Browser, firefox } from "playwright-for-firefox";
import { cleanUpLater } from "../../test-support/cleanup.ts";
import { requireProgram } from "./programs.ts";

/** Debian's Firefox, driven through WebDriver BiDi, until the test file ends. */
export async function launchFirefox(): Promise<Browser> {
  const executablePath = requireProgram("firefox-esr", "firefox-esr");
  // With no name resolved, the browser's own background requests cannot leave the machine.
  const firefoxUserPrefs = { "network.dns.disabled": true, "network.trr.mode": 5, "network.proxy.type": 0 };
  const browser = await firefox.launch({ channel: "moz-firefox", executablePath, firefoxUserPrefs });
  cleanUpLater(() => browser.close());
  return browser;
}
