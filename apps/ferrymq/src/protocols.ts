import { amqpCodec, amqpProtocol } from "@ferrymq/amqp";
import { type Protocol, registerCodec } from "@ferrymq/commands";
import { type ListenerConfig, type ListenerProtocol, takesLinks } from "@ferrymq/config";
import { mqttCodec, mqttProtocol } from "@ferrymq/mqtt";
import { type OpenWireOptions, openwireCodec, openwireProtocolWith } from "@ferrymq/openwire";
import { stompCodec, stompProtocol } from "@ferrymq/stomp";
import type { ListenerSettings } from "@ferrymq/transport";

for (const codec of [stompCodec, mqttCodec, amqpCodec, openwireCodec]) registerCodec(codec);

/** Most OpenWire clients speak at once, as another broker does. One that has not by now is waiting to be greeted. */
const GREETING_AFTER_MS = 1000;

/** The adapters behind each kind of listener, beside OpenWire. STOMP comes first on WebSocket, where it serves a client that names none. */
const PROTOCOLS: Record<ListenerProtocol, readonly Protocol[]> = {
  openwire: [],
  amqp: [amqpProtocol],
  stomp: [stompProtocol],
  mqtt: [mqttProtocol],
  // HTTP is not a stream of frames: `RestAdapter` serves it request by request.
  rest: [],
  websocket: [stompProtocol, mqttProtocol, amqpProtocol],
  auto: [stompProtocol, mqttProtocol, amqpProtocol],
};

export interface BrokerProtocols {
  /** What other brokers speak. They are told from OpenWire by their first bytes. */
  readonly extraProtocols: readonly Protocol[];
  openWireOptionsFor(connector: ListenerConfig): OpenWireOptions;
}

export function protocolsOf(
  connector: ListenerConfig,
  host: BrokerProtocols,
): Pick<ListenerSettings, "protocols" | "greeting"> {
  if (!takesLinks(connector)) return { protocols: PROTOCOLS[connector.protocol] };
  const options = host.openWireOptionsFor(connector);
  const protocols = [...PROTOCOLS[connector.protocol], openwireProtocolWith(options), ...host.extraProtocols];
  if (connector.protocol === "auto") return { protocols };
  const protocol = openwireProtocolWith({ ...options, greetsFirst: true });
  return { protocols, greeting: { protocol, afterMs: GREETING_AFTER_MS } };
}
