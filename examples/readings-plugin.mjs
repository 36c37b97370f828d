// A plugin that checks what sensors report. Run it with `npm start -- --config examples/readings-plugin.yaml`.
import { definePlugin } from "ferrymq";

export default definePlugin(({ coldest = -50, hottest = 60 }, broker) => {
  let refusals = 0;

  broker.on("disconnect", ({ clientId, reason }) => {
    if (reason === "timed-out" || reason === "lost") broker.log.warn({ clientId, reason }, "A sensor has gone quiet");
  });

  return {
    onPublish(message, client) {
      if (!message.destination.startsWith("topic://sensors.")) return;

      // If this throws, the message is refused too, and the log says why.
      const { celsius } = message.json();
      if (typeof celsius !== "number") {
        refusals++;
        return false;
      }
      if (celsius < coldest || celsius > hottest) {
        return { destination: "queue://implausible", properties: { sentTo: message.mqttTopic } };
      }
      return { body: { celsius, sensor: client.clientId } };
    },

    stop() {
      broker.log.info({ refusals }, "The readings plugin has stopped");
    },
  };
});
