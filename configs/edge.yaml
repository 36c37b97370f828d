# yaml-language-server: $schema=ferrymq.schema.json
# The broker of one plant. Its machines talk to it alone, and it keeps their readings while the cloud is out of reach.
#   CLOUD_URL=mqtts://iot.example.com CLOUD_PASSWORD=... ferrymq start --config configs/edge.yaml
# See docs/bridges.md.
brokerName: plant-7

transportConnectors:
  - { name: mqtt, uri: "mqtt://127.0.0.1:1883" }
  - { name: stomp, uri: "stomp://127.0.0.1:61613" }

admin: {}

bridges:
  - name: cloud
    url: ${CLOUD_URL:-mqtt://127.0.0.1:1884}
    userName: plant-7
    password: ${CLOUD_PASSWORD:-change-me}
    routes:
      # sensors/oven/heat here is plant-7/sensors/oven/heat there.
      - { topic: sensors.>, direction: out, remotePrefix: plant-7/ }
      - { topic: commands.>, direction: in, remotePrefix: plant-7/ }
      - { queue: alarms, remote: ops/alarms, direction: out, selector: "level > 2" }

  - name: tickets
    url: ${TICKETS_URL:-http://127.0.0.1:8080/tickets}
    routes:
      - { queue: tickets }
