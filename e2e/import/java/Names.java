import java.util.List;

/** The company's destinations and subscriptions. */
class Names {
  /** Nobody consumes it, so its messages keep old journal files alive. */
  static final String STUCK = "stuck";
  static final String VIRTUAL_TOPIC = "VirtualTopic.events";
  static final List<String> QUEUES = List.of("orders", "ranked", "counted", "other.größe");
  static final List<String> VIRTUAL_QUEUES = List.of("Consumer.a." + VIRTUAL_TOPIC, "Consumer.b." + VIRTUAL_TOPIC);
  static final List<String> TOPICS = List.of("prices.eu", "prices.us", "ranked.news", VIRTUAL_TOPIC);

  record Durable(String name, String topic, String selector, List<String> reaches) {}

  static final List<Durable> DURABLES =
      List.of(
          new Durable("all", "prices.eu", null, List.of("prices.eu")),
          new Durable("red:only", "prices.eu", "color = 'red'", List.of("prices.eu")),
          new Durable("wide", "prices.>", null, List.of("prices.eu", "prices.us")),
          new Durable("fickle", "prices.us", null, List.of("prices.us")),
          new Durable("news", "ranked.news", null, List.of("ranked.news")),
          new Durable("events", VIRTUAL_TOPIC, "color <> 'blue'", List.of(VIRTUAL_TOPIC)));
}
