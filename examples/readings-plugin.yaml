transportConnectors:
  - uri: mqtt://127.0.0.1:1883
  - uri: stomp://127.0.0.1:61613

plugins:
  - module: ./readings-plugin.mjs
    options: { coldest: -30, hottest: 50 }

# Saving this file or the plugin applies the change.
reload: { checkPeriod: 1s }
