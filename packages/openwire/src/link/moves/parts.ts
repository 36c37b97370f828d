import type { Principal } from "@ferrymq/commands";
import type { CoreClient } from "../core-client.ts";
import type { LinkHost } from "../host.ts";
import type { Lists } from "../lists.ts";
import type { RemoteClient } from "../remote-client.ts";
import type { RemoteSubscriptions } from "../remote-subscriptions.ts";

/** What one move of one client works with. Its connections are closed when it ends. */
export interface MoveParts {
  readonly clientId: string;
  readonly host: LinkHost;
  readonly lists: Lists;
  readonly subscriptions: RemoteSubscriptions;
  /** Logged in to ActiveMQ under the client's id, so the client itself is not. */
  readonly remote: RemoteClient;
  openCore(owner?: Principal): CoreClient;
  /** Resolves once the link knows all that is wanted on either side, and has carried all that was published before. */
  settle(): Promise<void>;
  /** The same for what ActiveMQ has published, and quicker. */
  catchUp(): Promise<void>;
}
