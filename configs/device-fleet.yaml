# yaml-language-server: $schema=ferrymq.schema.json
# Devices log in with certificates over MQTT, and each is confined to its own topics.
# A service on this machine reads all of them over AMQP.
#   export BACKEND_PASSWORD=$(ferrymq passwd)

transportConnectors:
  - name: mqtt
    uri: mqtt+ssl://${FERRYMQ_HOST:-0.0.0.0}:8883
    needClientAuth: true
    maxFrameSize: 256kb
  - name: amqp
    uri: amqp://127.0.0.1:5672

# Paths start at this file's folder.
sslContext:
  certificate: tls/broker.pem
  key: tls/broker.key
  trustStore: tls/devices-ca.pem

authentication:
  commonNameGroups: [devices] # a certificate for CN=sensor-7 logs in as sensor-7
  users:
    - username: backend
      password: ${BACKEND_PASSWORD}
      groups: [services]

authorization:
  entries:
    - topic: devices.{user}.> # devices/sensor-7/# in MQTT
      read: [devices]
      write: [devices]
    - topic: devices.>
      read: [services]
      write: [services]
      admin: [services]
  clientIds:
    - groups: [devices]
      allow: "{user}" # so that no device takes another's client id

destinationPolicy:
  - topic: devices.>
    bytesAsText: true # JSON payloads reach the service as text

# Renewed certificates are picked up without a restart.
reload:
  checkPeriod: 1m
