import path from "node:path";
import { expect, test } from "vitest";
import { outputOf, requireProgram } from "../support/programs.ts";
import { SharedBroker } from "../support/shared-broker.ts";

const broker = new SharedBroker();
const CLIENT = path.join(import.meta.dirname, "php_client.php");

test.each(["text", "bytes"])(
  "PHP's stomp extension reads each of ten %s messages that arrive together",
  async (kind) => {
    const queue = `/queue/php.${kind}`;
    const texts = [..."0123456789"];
    await (await broker.connect()).sendAll(queue, texts, { "amq-msg-type": kind });
    const stdout = await outputOf(requireProgram("php", "php-cli php-stomp"), [CLIENT, String(broker.port), queue]);
    expect(JSON.parse(stdout)).toEqual(texts);
    expect(await broker.held(queue)).toEqual(texts.slice(3));
  },
);
