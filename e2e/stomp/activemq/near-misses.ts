import { RawStomp, stompFrame } from "../../support/raw-stomp.ts";
import { type Agreement, pick } from "./scenario.ts";

/** Text in which `QUEUE` and `TOPIC` stand for the scenario's own, sent after a CONNECT for STOMP 1.2. */
const SEND = "SEND\ndestination:QUEUE\n\nx\0";
const sendWith = (lines: string) => `SEND\ndestination:QUEUE\n${lines}\n\nx\0`;
const subscribeWith = (lines: string) => `SUBSCRIBE\nid:1\ndestination:QUEUE\n${lines}\n\n\0${SEND}`;

/** What is sent, and the headers with which it arrives. */
const SENDS: Record<string, [string, Record<string, string>?]> = {
  "a lone backslash": [sendWith("user:SALES\\pat"), { user: "SALES\\\\pat" }],
  "a backslash at the end of a value": [sendWith("folder:logs\\"), { folder: "logs\\\\" }],
  "a header with no colon": [sendWith("urgent"), { urgent: "" }],
  "a space between frames": [` ${SEND}`],
  "a second NUL between frames": [`\0\n\0${SEND}`],
  "spaces after the command": [SEND.replace("SEND", "SEND".padEnd(20))],
  "a space on the blank line": [SEND.replace("\n\n", "\n \n")],
  "headers under their names in JMS": [
    sendWith("JMSPriority:7\nJMSCorrelationID:c\nJMSType:t\nJMSReplyTo:answers\nJMSExpiration:4102444800000"),
    { priority: "7", "correlation-id": "c", type: "t", "reply-to": "/queue/answers", expires: "4102444800000" },
  ],
};

/** Each subscribes and sends, so that a message with the body `x` comes. */
const SUBSCRIPTIONS: Record<string, string> = {
  "ack:Client": subscribeWith("ack:Client"),
  "ack:client_individual": subscribeWith("ack:client_individual"),
  "an empty ack header": subscribeWith("ack:"),
  "a prefetch that is no number": subscribeWith("activemq.prefetchSize:None"),
  "a negative consumer priority": subscribeWith("activemq.priority:-5"),
  "a content-length on SUBSCRIBE": subscribeWith("content-length:5"),
  "SUB for SUBSCRIBE": subscribeWith("ack:auto").replace("SUBSCRIBE", "SUB"),
  "one id for two subscriptions": `SUBSCRIBE\nid:1\ndestination:TOPIC\n\n\0${subscribeWith("ack:auto")}`,
  "a selector under ActiveMQ's prefix": `${SEND.replace("x", "unwanted")}SUBSCRIBE\nid:1\ndestination:QUEUE\nactivemq.selector:a='b'\n\n\0${sendWith("a:b")}`,
};

/** What the specification forbids, real clients send, and ActiveMQ lets pass. */
export const NEAR_MISSES: Agreement[] = [
  ...Object.entries(SENDS).map(
    ([title, [frames, headers = {}]]): Agreement => ({
      title,
      both: ["x", ...Object.values(headers)],
      async run({ port, queue }) {
        const client = await RawStomp.connect(port);
        client.socket.write(frames.replaceAll("QUEUE", queue));
        const message = await client.exchange("SUBSCRIBE", { id: 1, destination: queue });
        return [message.text, ...pick(message, ...Object.keys(headers))];
      },
    }),
  ),
  ...Object.entries(SUBSCRIPTIONS).map(
    ([title, frames]): Agreement => ({
      title,
      both: "x",
      async run({ port, queue, topic }) {
        const client = await RawStomp.connect(port);
        client.socket.write(frames.replaceAll("QUEUE", queue).replaceAll("TOPIC", topic));
        return (await client.frames.next()).text;
      },
    }),
  ),
  {
    title: "a CONNECT with blanks before it, odd heart-beats and a request id",
    both: ["CONNECTED", "7", "7", true],
    async run({ port }) {
      const client = await RawStomp.open(port);
      const headers = { "accept-version": "1.2", "heart-beat": "-1,+0", "request-id": 7 };
      client.socket.write(` \n${stompFrame("CONNECT", headers)}`);
      const answer = await client.frames.next();
      return [answer.command, ...pick(answer, "response-id", "receipt-id"), /activemq/i.test(answer.headers.server)];
    },
  },
  {
    title: "UNSUB in 1.0, by another spelling of the destination",
    both: "RECEIPT",
    async run({ port, name, queue }) {
      const client = await RawStomp.connect(port, { "accept-version": undefined });
      client.write("SUBSCRIBE", { destination: queue });
      return (await client.exchange("UNSUB", { destination: name, receipt: 1 })).command;
    },
  },
];
