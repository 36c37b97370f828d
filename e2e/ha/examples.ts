import path from "node:path";
import { expect } from "vitest";
import { REPOSITORY } from "../../test-support/files.ts";
import { BrokerProcess } from "../support/broker.ts";
import { texts } from "../support/inbox.ts";
import { connectStomp } from "../support/stomp.ts";
import { type Group, OPERATOR_PASSWORD, SECRET } from "./group.ts";

const LOGIN = { login: "app", passcode: "tide-table" };

export function exampleBroker(file: string, env: Record<string, string>, options = {}): BrokerProcess {
  return new BrokerProcess({
    configFile: path.join(REPOSITORY, "configs/ha", file),
    admin: true,
    env: {
      FERRYMQ_HOST: "127.0.0.1",
      APP_PASSWORD: LOGIN.passcode,
      OPERATOR_PASSWORD,
      REPLICATION_SECRET: SECRET,
      ...env,
    },
    ...options,
  });
}

/** Kills the master, and returns its successor. */
export async function expectTakeover(group: Group, listener = "all"): Promise<BrokerProcess> {
  const master = await group.settled();
  const queue = `/queue/from-${master.pid}`;
  await (await connectStomp(master.ports[listener], LOGIN)).send(queue, "an order");
  await master.kill();
  const successor = await group.successorOf(master);
  const held = await (await connectStomp(successor.ports[listener], LOGIN)).browse(queue);
  expect(texts(held)).toEqual(["an order"]);
  return successor;
}
