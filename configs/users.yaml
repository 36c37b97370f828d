# yaml-language-server: $schema=ferrymq.schema.json
# A broker for the network, with logins, permissions and an audit log.
#   export SHOP_PASSWORD=$(ferrymq passwd) WAREHOUSE_PASSWORD=$(ferrymq passwd)

transportConnectors:
  - name: openwire
    uri: tcp://${FERRYMQ_HOST:-0.0.0.0}:61616
  - name: amqp
    uri: amqp://${FERRYMQ_HOST:-0.0.0.0}:5672
  - name: stomp
    uri: stomp://${FERRYMQ_HOST:-0.0.0.0}:61613

authentication:
  users:
    - username: shop
      password: ${SHOP_PASSWORD}
      groups: [senders]
    - username: warehouse
      password: ${WAREHOUSE_PASSWORD}
      groups: [workers]

# What no entry grants is refused. `admin` lets a group create a queue by using it first.
authorization:
  entries:
    - queue: orders.>
      write: [senders]
      read: [workers]
      admin: [senders, workers]
    # ActiveMQ's Java client subscribes to these two when it connects.
    - topic: ActiveMQ.Advisory.TempQueue, ActiveMQ.Advisory.TempTopic
      read: "*"

log:
  auditFile: ${FERRYMQ_AUDIT_FILE:-audit.log}
