import { expect, test } from "vitest";
import { eventually } from "../../test-support/waiting.ts";
import { connectorTo, QUICK_RETRY, startNetwork, untilDemandKnown } from "../support/network.ts";
import { held, linksAt, stompAt } from "./setup.ts";

test("a reload adds, changes and removes connectors, and leaves the others up", async () => {
  const { A, B, C } = await startNetwork({ A: { admin: true }, B: {}, C: {} });
  const connect = (...networkConnectors: unknown[]) => A.reload({ brokerName: "A", networkConnectors });
  const toB = connectorTo(B.ports.openwire, { name: "b" });
  const toC = connectorTo(C.ports.openwire, { name: "c" });
  await connect(toB);
  await untilDemandKnown(A, B);
  await connect(toB, toC);
  await untilDemandKnown(A, C);

  const reader = await stompAt(C, { "client-id": "reader" });
  const news = await reader.subscribe("/topic/news", { "activemq.subscriptionName": "news" });
  await untilDemandKnown(A, C);
  const sender = await stompAt(A);
  await connect(toB, { ...toC, duplex: true });
  await sender.send("/topic/news", "during the change");
  await untilDemandKnown(C, A);
  expect(await news.texts(1)).toEqual(["during the change"]);

  await (await stompAt(C)).subscribe("/queue/work");
  await connect(toB);
  await C.untilLogged("A link is down", 2);
  await sender.send("/queue/work", "stays");
  await untilDemandKnown(A, B);
  expect(await held(A, "/queue/work")).toEqual(["stays"]);
  expect(await linksAt(A)).toMatchObject([{ name: "b", state: "up" }]);
  expect(B.log.filter(({ msg }) => msg === "A link is down")).toEqual([]);

  await expect(connect({ uri: "static:(tcp://nowhere)" })).rejects.toThrow("nothing has changed");
  await untilDemandKnown(A, B);

  // One list for every broker: each leaves out itself.
  const everyone = [A, B, C].map(({ ports }) => `tcp://127.0.0.1:${ports.openwire}`);
  await connect({ uri: `static://(${everyone.join(", ")})?${QUICK_RETRY}` });
  await eventually(async () => expect(await linksAt(A)).toMatchObject([{ state: "up" }, { state: "up" }]));
  await A.stop();
});
