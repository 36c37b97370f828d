# yaml-language-server: $schema=ferrymq.schema.json
# Pages on one site watch public topics over secure WebSocket, with no login. Only the feed may publish.
#   export FEED_PASSWORD=$(ferrymq passwd)

transportConnectors:
  - name: wss
    uri: wss://${FERRYMQ_HOST:-0.0.0.0}:61614
    maxFrameSize: 64kb
  - name: stomp
    uri: stomp://127.0.0.1:61613

sslContext:
  certificate: tls/broker.pem
  key: tls/broker.key

webSocket:
  allowedOrigins: [https://app.example.com]

allowAnonymous: true
authentication:
  users:
    - username: feed
      password: ${FEED_PASSWORD}
      groups: [publishers]

authorization:
  entries:
    - topic: prices.>
      read: [anonymous]
      write: [publishers]
  tempDestinations: {} # nobody may make one

destinationPolicy:
  - topic: prices.>
    pendingMessageLimit: 100 # a slow tab skips old prices
