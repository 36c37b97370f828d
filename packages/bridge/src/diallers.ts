import { dialActiveMq } from "./activemq.ts";
import { dialAmqp } from "./amqp/connection.ts";
import type { BridgeHost, BridgeSettings } from "./host.ts";
import { mqttDialler } from "./mqtt/connection.ts";
import type { Dialler } from "./remote.ts";
import { Webhook } from "./webhook/webhook.ts";

export function diallerFor({ protocol }: BridgeSettings, { clock }: BridgeHost): Dialler {
  switch (protocol) {
    case "mqtt":
      return mqttDialler(clock);
    case "amqp":
      return dialAmqp;
    case "openwire":
      return dialActiveMq;
    case "webhook":
      return async (site) => new Webhook(site);
  }
}
