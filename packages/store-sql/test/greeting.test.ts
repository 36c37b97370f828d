import { once } from "node:events";
import net from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { connectOnce } from "../src/index.ts";

test("a MySQL server that greets with an error gives that error, and no other afterwards", async () => {
  const text = Buffer.from("Too many connections");
  const packet = Buffer.concat([Buffer.of(3 + text.length, 0, 0, 0, 0xff, 0x10, 0x04), text]);
  const server = net.createServer((socket) =>
    socket
      .on("error", () => {})
      .resume()
      .write(packet),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  const closed = once(server, "connection").then(([socket]) => once(socket, "close"));
  const servers = [{ host: "127.0.0.1", port: server.address().port }];

  const connecting = connectOnce({ kind: "mysql", servers, database: "d", user: "u", tls: { mode: "disable" } });

  await expect(connecting).rejects.toThrow("Too many connections");
  await closed;
});
