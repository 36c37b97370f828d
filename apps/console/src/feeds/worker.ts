import { Reporter } from "./reporter.ts";

// One of these runs for all the console's tabs.
addEventListener("connect", (event) => new Reporter((event as MessageEvent).ports[0]));
