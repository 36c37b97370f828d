import java.util.*;
import javax.jms.*;
import javax.jms.Message;
import javax.jms.Queue;
import org.apache.activemq.advisory.AdvisorySupport;
import org.apache.activemq.command.*;

/** What a broker says of itself, in advisories and through the statistics plugin. */
public final class Reports extends Features {
  private static final String DESTINATION_STATISTICS = "ActiveMQ.Statistics.Destination";

  public static void anAdvisoryGivesTheOriginalWithoutItsBody(Jms jms) throws Exception {
    TextMessage original = consumedOriginal(jms, new ActiveMQQueue("advised." + jms.name), "");
    same(null, original.getText());
  }

  public static void anAdvisoryGivesTheBodyIfThePolicyAsks(Jms jms) throws Exception {
    for (boolean compressed : List.of(false, true)) {
      Queue queue = new ActiveMQQueue("whole." + jms.name + compressed);
      same("body", consumedOriginal(jms, queue, "jms.useCompression=" + compressed).getText());
    }
  }

  public static void anExpiryAdvisoryGivesTheOriginal(Jms jms) throws Exception {
    Queue queue = new ActiveMQQueue("whole." + jms.name);
    MessageConsumer advisories = jms.helper().createConsumer(AdvisorySupport.getExpiredMessageTopic(queue));
    Message sent = order(jms.helper());
    jms.helper().createProducer(queue).send(sent, DeliveryMode.PERSISTENT, 4, 200);
    TextMessage original = structureOf(next(advisories));
    same(List.of("body", sent.getJMSExpiration()), List.of(original.getText(), original.getJMSExpiration()));
  }

  public static void aNoConsumerAdvisoryIsTheMessageItself(Jms jms) throws Exception {
    ActiveMQTopic topic = new ActiveMQTopic("advised." + jms.name);
    Session session = jms.session(Session.CLIENT_ACKNOWLEDGE, "jms.prefetchPolicy.all=1");
    MessageConsumer advisories = session.createConsumer(AdvisorySupport.getNoTopicConsumersAdvisoryTopic(topic));
    for (int count = 0; count < 3; count++) {
      Message sent = order(jms.helper());
      jms.helper().createProducer(topic).send(sent, DeliveryMode.NON_PERSISTENT, 4, 0);
      TextMessage advisory = next(advisories);
      checkIsCopy(sent, advisory);
      same("body", advisory.getText());
      advisory.acknowledge();
    }
  }

  public static void aLateListenerHearsOfExistingProducers(Jms jms) throws Exception {
    jms.helper().createProducer(jms.queue);
    roundTrip(jms.helper());
    Session late = jms.session(Session.AUTO_ACKNOWLEDGE);
    Message advisory = next(late.createConsumer(AdvisorySupport.getProducerAdvisoryTopic(jms.queue)));
    ProducerInfo producer = structureOf(advisory);
    same(List.of(jms.queue, 1), List.of(producer.getDestination(), advisory.getIntProperty("producerCount")));
  }

  public static void aProducerThatFillsAQueueIsReportedAsFast(Jms jms) throws Exception {
    ActiveMQQueue queue = new ActiveMQQueue("fast." + jms.name);
    MessageConsumer advisories = jms.helper().createConsumer(AdvisorySupport.getFastProducerAdvisoryTopic(queue));
    Session session = jms.session(Session.AUTO_ACKNOWLEDGE);
    MessageProducer producer = session.createProducer(queue);
    fails(ResourceAllocationException.class, () -> {
      for (int count = 0; count < 100; count++) producer.send(session.createTextMessage("x".repeat(10_000)));
    });
    Message advisory = next(advisories);
    ProducerInfo fast = structureOf(advisory);
    same(fast.getProducerId().toString(), advisory.getStringProperty("producerId"));
  }

  public static void statisticsDescribeAQueue(Jms jms) throws Exception {
    jms.send(jms.queue, "a", "b", "c");
    jms.receiveFrom(jms.queue);
    roundTrip(jms.helper());
    MapMessage reply = next(ask(jms, new ActiveMQQueue(DESTINATION_STATISTICS + "." + jms.name)));
    same(List.of("asked", "queue://" + jms.name), List.of(reply.getJMSCorrelationID(), reply.getString("destinationName")));
    same(List.of(2L, 3L, 1L, 0L), valuesOf(reply, "size", "enqueueCount", "dequeueCount", "consumerCount"));
    checkTypes(reply, Long.class, "dispatchCount", "expiredCount", "inflightCount", "messagesCached", "averageMessageSize");
    checkTypes(reply, Long.class, "memoryUsage", "memoryLimit", "producerCount");
    checkTypes(reply, Double.class, "averageEnqueueTime", "maxEnqueueTime", "minEnqueueTime");
    checkTypes(reply, Integer.class, "memoryPercentUsage");
  }

  public static void statisticsListTopicsAndEndWithAnEmptyMap(Jms jms) throws Exception {
    for (String level : List.of(".a", ".b")) jms.helper().createConsumer(new ActiveMQTopic(jms.name + level));
    String request = DESTINATION_STATISTICS + jms.name + ".*" + DESTINATION_STATISTICS + ".List.End.With.Null";
    MessageConsumer replies = ask(jms, new ActiveMQTopic(request));
    Set<String> names = new HashSet<>();
    for (MapMessage reply = next(replies); reply.getMapNames().hasMoreElements(); reply = next(replies)) {
      names.add(reply.getString("destinationName"));
    }
    same(Set.of("topic://" + jms.name + ".a", "topic://" + jms.name + ".b"), names);
  }

  public static void statisticsDescribeTheBroker(Jms jms) throws Exception {
    MapMessage reply = next(ask(jms, new ActiveMQQueue("ActiveMQ.Statistics.Broker")));
    same("localhost", reply.getString("brokerName"));
    check(reply.getString("openwire").endsWith(jms.url.substring(jms.url.lastIndexOf(':'))), "it has its listener's URL");
    checkTypes(reply, Long.class, "size", "enqueueCount", "storeUsage", "storeLimit", "tempUsage", "tempLimit");
    checkTypes(reply, Integer.class, "memoryPercentUsage", "storePercentUsage", "tempPercentUsage");
    checkTypes(reply, String.class, "brokerId", "stomp", "ssl", "stomp+ssl", "vm", "dataDirectory");
  }

  public static void statisticsDescribeEachConsumer(Jms jms) throws Exception {
    Session session = jms.session(Session.AUTO_ACKNOWLEDGE, "jms.prefetchPolicy.all=7&jms.clientID=" + jms.name);
    session.createConsumer(jms.queue, "a = 1");
    MessageConsumer replies = ask(jms, new ActiveMQQueue("ActiveMQ.Statistics.Subscription"));
    MapMessage reply = next(replies);
    while (!jms.name.equals(reply.getString("destinationName"))) reply = next(replies);
    same(List.of(jms.name, "a = 1", 7, false), valuesOf(reply, "clientId", "selector", "prefetchSize", "exclusive"));
    checkTypes(reply, Long.class, "enqueueCounter", "dequeueCounter", "dispatchedCounter", "dispatchedQueueSize");
  }

  private static MessageConsumer ask(Jms jms, Destination subject) throws JMSException {
    Message request = jms.helper().createMessage();
    request.setJMSCorrelationID("asked");
    request.setJMSReplyTo(jms.helper().createTemporaryQueue());
    MessageConsumer replies = jms.helper().createConsumer(request.getJMSReplyTo());
    jms.sendMessage(subject, request);
    return replies;
  }

  private static List<Object> valuesOf(MapMessage map, String... names) throws JMSException {
    List<Object> values = new ArrayList<>();
    for (String name : names) values.add(map.getObject(name));
    return values;
  }

  private static void checkTypes(MapMessage map, Class<?> type, String... names) throws JMSException {
    for (String name : names) check(type.isInstance(map.getObject(name)), name + " is a " + type.getSimpleName());
  }

  private static TextMessage consumedOriginal(Jms jms, Queue queue, String options) throws Exception {
    MessageConsumer advisories = jms.helper().createConsumer(AdvisorySupport.getMessageConsumedAdvisoryTopic(queue));
    Session session = jms.session(Session.AUTO_ACKNOWLEDGE, options);
    Message sent = order(session);
    session.createProducer(queue).send(sent);
    jms.receiveFrom(queue);
    TextMessage original = structureOf(next(advisories));
    checkIsCopy(sent, original);
    same(queue, original.getJMSDestination());
    return original;
  }

  private static Message order(Session session) throws JMSException {
    Message message = session.createTextMessage("body");
    message.setJMSCorrelationID("order-7");
    message.setIntProperty("weight", 9);
    return message;
  }

  private static void checkIsCopy(Message sent, Message copy) throws JMSException {
    same(sent.getJMSMessageID(), copy.getJMSMessageID());
    same(List.of("order-7", 9), List.of(copy.getJMSCorrelationID(), copy.getObjectProperty("weight")));
  }
}
