import java.util.*;
import javax.jms.*;
import org.apache.activemq.command.ActiveMQTopic;

/** The broker keeps a history of every topic under "test", and of the last three messages of each under "short". */
public final class History extends Features {
  private static final String OFFSET = "x-stream-offset";
  private static final String MISSED = "x-stream-missed";

  private static Topic from(String start, String name) {
    return new ActiveMQTopic("$replay." + start + "." + name);
  }

  public static void aRetroactiveConsumerStartsWithTheWholeHistory(Jms jms) throws Exception {
    jms.send(jms.topic, "a", "b");
    MessageConsumer consumer = jms.helper().createConsumer(new ActiveMQTopic(jms.name + "?consumer.retroactive=true"));
    jms.send(jms.topic, "live", MARKER);
    texts(untilMarker(consumer), "a", "b", "live");
  }

  public static void aNameSaysWhereToStart(Jms jms) throws Exception {
    jms.send(jms.topic, "a", "b");
    MessageConsumer consumer = jms.helper().createConsumer(from("1h", jms.name + ".>"));
    same(jms.topic, next(consumer).getJMSDestination());
    long offset = next(consumer).getLongProperty(OFFSET);
    same("b", text(jms.receiveFrom(from("offset=" + offset, jms.name))));
    same("a", text(jms.receiveFrom(from("timestamp=" + (System.currentTimeMillis() / 1000 - 60), jms.name))));
  }

  public static void aDurableSubscriptionStartsInThePastOnlyOnce(Jms jms) throws Exception {
    jms.send(jms.topic, "a");
    Session session = jms.session(Session.AUTO_ACKNOWLEDGE, "jms.clientID=" + jms.name);
    MessageConsumer first = session.createDurableSubscriber(from("first", jms.name), "audit");
    same("a", text(next(first)));
    first.close();
    jms.send(jms.topic, "b", MARKER);
    texts(untilMarker(session.createDurableSubscriber(from("first", jms.name), "audit")), "b");
  }

  public static void aMessageThatIsSentOnDoesNotKeepItsOffset(Jms jms) throws Exception {
    jms.send(jms.topic, "a");
    jms.sendMessage(jms.queue, jms.receiveFrom(from("first", jms.name)));
    check(!jms.<Message>receiveFrom(jms.queue).propertyExists(OFFSET), "the copy has no offset");
  }

  public static void aStartThatWasTrimmedSaysHowMuchIsGone(Jms jms) throws Exception {
    Topic topic = new ActiveMQTopic("short." + jms.name);
    MessageConsumer live = jms.helper().createConsumer(topic);
    jms.send(topic, numbers(5));
    Message first = jms.receiveFrom(from("offset=" + next(live).getLongProperty(OFFSET), topic.getTopicName()));
    same(List.of("2", 2L), List.of(text(first), first.getObjectProperty(MISSED)));
  }

  public static void aTopicWithNoHistoryAndAStartThatMeansNothingAreRefused(Jms jms) throws Exception {
    fails(InvalidDestinationException.class, () -> jms.helper().createConsumer(from("first", "plain")));
    JMSException refusal = fails(JMSException.class, () -> jms.helper().createConsumer(from("soon", jms.name)));
    check(refusal.getMessage().contains("soon"), "the refusal names the start");
    jms.send(jms.queue, "the connection is still open");
  }

  public static void aFailoverClientGoesOnAfterAKillWithNoRepeatAndNoDeadLetter(Jms jms) throws Exception {
    try (Jms failover = new Jms("failover:(" + jms.url + ")?initialReconnectDelay=10&maxReconnectDelay=100", jms.name)) {
      failover.send(jms.topic, "a", "b");
      MessageConsumer consumer = failover.helper().createConsumer(from("first", jms.name));
      texts(take(consumer, 2), "a", "b");
      restartBroker();
      failover.send(jms.topic, "c", MARKER);
      texts(untilMarker(consumer), "c");
      texts(failover.drain(failover.helper().createQueue("ActiveMQ.DLQ")));
    }
  }

  /** Tells the test its client id, and waits until that has rewound its subscription. */
  public static void beRewound(final Jms jms) throws Exception {
    try (Jms failover = new Jms("failover:(" + jms.url + ")", jms.name)) {
      Session session = failover.session(Session.AUTO_ACKNOWLEDGE, "jms.clientID=" + jms.name);
      MessageConsumer consumer = session.createDurableSubscriber(jms.topic, "audit");
      failover.send(jms.topic, "a");
      String id = next(consumer).getJMSMessageID();
      Driver.say(jms.name);
      Driver.hear();
      failover.send(jms.topic, "b", MARKER);
      Message again = next(consumer);
      same(List.of("a", id), List.of(text(again), again.getJMSMessageID()));
      texts(untilMarker(consumer), "b");
    }
  }

  /** Adds a message to the topics that the test names, then tells the test all that they hold. */
  public static void takePart(final Jms jms) throws Exception {
    String base = Driver.hear();
    jms.send(new ActiveMQTopic(base + ".java"), "java");
    Driver.say("sent");
    int count = Integer.parseInt(Driver.hear());
    try (Jms later = new Jms(jms.url, jms.name)) {
      MessageConsumer consumer = later.helper().createConsumer(from("first", base + ".>"));
      for (int taken = 0; taken < count; taken++) {
        Message message = next(consumer);
        String topic = ((Topic) message.getJMSDestination()).getTopicName();
        Driver.say(text(message) + " " + topic + " " + message.getLongProperty(OFFSET));
      }
    }
  }
}
