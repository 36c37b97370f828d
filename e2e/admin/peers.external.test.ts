import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { temporaryDirectory } from "../../test-support/files.ts";
import { ACTIVEMQ_EXAMPLES } from "../support/activemq.ts";
import { adminClient, adminUrl, request } from "../support/admin.ts";
import { startBroker } from "../support/broker.ts";
import { requireFile, requireProgram, requirePython, runProgram } from "../support/programs.ts";

test("curl sends and consumes as ActiveMQ documents it, under ActiveMQ's own jetty.xml and realm", async () => {
  const conf = temporaryDirectory();
  for (const name of ["jetty.xml", "jetty-realm.properties"]) {
    fs.copyFileSync(requireFile(`${ACTIVEMQ_EXAMPLES}/${name}`, "activemq"), path.join(conf, name));
  }
  const configFile = path.join(conf, "activemq.xml");
  fs.writeFileSync(configFile, '<beans><broker/><import resource="jetty.xml"/></beans>');
  const api = `${adminUrl(await startBroker({ configFile }))}/api`;
  const curl = async (...args: string[]) => (await runProgram(requireProgram("curl", "curl"), ["-s", ...args])).stdout;
  const bean = "org.apache.activemq:type=Broker,brokerName=localhost,destinationType=Queue,destinationName=TEST";

  expect(await curl("-u", "admin:admin", "-d", "body=message", `${api}/message/TEST?type=queue`)).toBe("Message sent");
  const size = await curl("-u", "user:user", "-H", "Origin: http://localhost", `${api}/jolokia/read/${bean}/QueueSize`);
  expect(JSON.parse(size).value).toBe(1);
  expect(await curl("-u", "admin:admin", "-XDELETE", `${api}/message/TEST?type=queue`)).toBe("message");
});

test("Prometheus's own parser reads the metrics, odd names included", async () => {
  const broker = await startBroker({ admin: true });
  const name = 'a"b\\n\nc é';
  await adminClient(broker).call("send", { destination: name });
  const script = `
import json, sys
from prometheus_client.parser import text_string_to_metric_families as parse
print(json.dumps({family.name: [sample.labels for sample in family.samples] for family in parse(sys.stdin.read())}))`;
  const python = requirePython("prometheus_client", "python3-prometheus-client");
  const { stdout } = await runProgram(python, ["-c", script], {
    input: (await request(broker.ports.admin, "/metrics")).text,
  });
  expect(JSON.parse(stdout)).toMatchObject({ ferrymq_ready: [{}], ferrymq_queue_waiting_messages: [{ queue: name }] });
});
