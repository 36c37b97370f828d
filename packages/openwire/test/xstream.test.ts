import { describe, expect, test } from "vitest";
import { readCommand } from "../src/http/xstream-reader.ts";
import { writeCommand } from "../src/http/xstream-writer.ts";
import { CONSUMER_ID, textMessage } from "./harness.ts";

const CLASS = "org.apache.activemq.command";
const read = (xml: string) => readCommand(Buffer.from(xml));
const command = (name: string, inner: string) => `<${CLASS}.${name}>${inner}</${CLASS}.${name}>`;
const sequence = (name, data, offset, length) =>
  `<${name}><data>${data}</data><offset>${offset}</offset><length>${length}</length></${name}>`;

function written(structure, exceptionPackage?) {
  const { length, pieces } = writeCommand(structure, exceptionPackage);
  const bytes = Buffer.concat([...pieces]);
  expect([bytes.length, bytes.readInt32BE(0)]).toEqual([length, length - 4]);
  return bytes.subarray(4).toString();
}

describe("reading", () => {
  test("follows references, and passes over what it has no use for", () => {
    const xml = command(
      "ActiveMQTextMessage",
      `<messageId><producerId><connectionId>ID:a</connectionId><value>3</value></producerId></messageId>
      <producerId reference="../messageId/producerId"/>
      <destination class="${CLASS}.ActiveMQQueue"><string>a&amp;b&#x0;&#x1f600;</string><null/></destination>
      <replyTo class="${CLASS}.ActiveMQQueue" reference="../destination"/>
      <brokerPath><${CLASS}.BrokerId><value>b</value></${CLASS}.BrokerId>
        <${CLASS}.BrokerId reference="../${CLASS}.BrokerId[1]"/><null/></brokerPath>
      ${sequence("content", "AAECAw==", 1, 2)}
      <fromANewerClient class="com.example.Anything"><a/></fromANewerClient>`,
    );

    expect(read(`<?xml version="1.0" ?>${xml}`)).toMatchObject({
      kind: "textMessage",
      producerId: { connectionId: "ID:a", value: 3 },
      replyTo: { kind: "queue", name: "a&b\0😀" },
      brokerPath: [{ value: "b" }, { value: "b" }, null],
      content: Buffer.of(1, 2),
    });
  });

  test("keeps an exception's class as text", () => {
    const cause = '<poisonCause class="com.example.Failure"><detailMessage>why</detailMessage></poisonCause>';
    expect(read(command("MessageAck", cause)).poisonCause).toEqual({
      className: "com.example.Failure",
      message: "why",
    });
  });

  const loop = `<dataStructure class="${CLASS}.ActiveMQMessage" reference=".."/>`;
  const references = `<${CLASS}.BrokerId/>${`<${CLASS}.BrokerId reference="../${CLASS}.BrokerId"/>`.repeat(257)}`;
  const longWay = `${"<a/>".repeat(30_000)}<producerId reference="${"../a/".repeat(800)}../a"/>`;

  test.each([
    ["<java.util.ArrayList/>", "java.util.ArrayList is not a known command"],
    [command("ActiveMQMessage", '<dataStructure class="java.util.HashMap"/>'), "not a known command"],
    [command("ActiveMQMessage", `<destination class="${CLASS}.BrokerId"/>`), "A brokerId cannot be a destination"],
    [command("ActiveMQMessage", "<destination/>"), "does not name its class"],
    [command("ActiveMQMessage", loop), "too many references"],
    [command("ActiveMQMessage", `<brokerPath>${references}</brokerPath>`), "too many references"],
    [command("ActiveMQMessage", longWay), "too many references"],
    [command("KeepAliveInfo", "<?>".repeat(100_000)), "at most 100000 XML elements"],
    [command("ActiveMQMessage", '<producerId reference="../../../a"/>'), "leads nowhere"],
    [command("ActiveMQMessage", sequence("content", "AAEC", 2, 2)), "fewer bytes than its length"],
    [command("ActiveMQTextMessage", "<text>lost</text>"), "has text but no content"],
    [command("KeepAliveInfo", "<commandId>1.5</commandId>"), "must be a whole number"],
    [command("KeepAliveInfo", "<a/>".repeat(100_000)), "at most 100000 XML elements"],
    [command("ControlCommand", "<command>&other;</command>"), "unknown entity"],
    [command("ControlCommand", "<command></other>"), "end tag with no start tag"],
    [`<!DOCTYPE a>${command("KeepAliveInfo", "")}`, "other than elements and text"],
    [`<${CLASS}.KeepAliveInfo>`, "not one whole XML document"],
    ["<a", "does not end"],
  ])("refuses bad XML, case %#", (xml, message) => {
    expect(() => read(xml)).toThrow(message);
  });
});

describe("writing", () => {
  test.each([2, 48 * 1024 + 1, 200_000])("a dispatch with %i bytes reads back as it was", (size) => {
    const content = Buffer.alloc(size, "abcde");
    const message = textMessage({ content, properties: content, type: "<a>&\r\0é😀", expiration: 2 ** 40 });
    const dispatch = { kind: "messageDispatch", consumerId: CONSUMER_ID, message };
    const back = read(written(dispatch));

    expect(back).toMatchObject({ ...dispatch, message: { ...message, content: {}, properties: {} } });
    expect([back.message.content.equals(content), back.message.properties.equals(content)]).toEqual([true, true]);
  });

  test("a time beyond Java's range becomes its largest long", () => {
    expect(written(textMessage({ expiration: 2 ** 63 }))).toContain("<expiration>9223372036854775807<");
  });

  test.each([
    ["javax.jms.InvalidSelectorException", undefined, "<exception><detailMessage>InvalidSelectorException: No<"],
    ["javax.jms.InvalidSelectorException", "jakarta.jms", '<exception class="jakarta.jms.InvalidSelectorException">'],
    ["java.lang.SecurityException", undefined, '<exception class="java.lang.SecurityException"><detailMessage>No<'],
  ])("%s, with the package %s", (className, exceptionPackage, xml) => {
    const response = { kind: "exceptionResponse", exception: { className, message: "No" } };
    expect(written(response, exceptionPackage)).toContain(xml);
  });
});
