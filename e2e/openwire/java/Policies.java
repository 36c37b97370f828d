import java.util.*;
import javax.jms.*;
import javax.jms.Queue;
import org.apache.activemq.ScheduledMessage;
import org.apache.activemq.command.ActiveMQMessage;
import org.apache.activemq.command.ActiveMQQueue;
import org.apache.activemq.command.ActiveMQTopic;

/** What a broker adds to messages, and what its policies do to their dispatch. */
public final class Policies extends Features {
  public static void theFirstMessageOfAGroupIsMarkedForEachNewOwner(Jms jms) throws Exception {
    MessageConsumer first = jms.helper().createConsumer(jms.queue);
    for (String group : List.of("a", "a", "b")) sendInGroup(jms, jms.queue, group);
    same(List.of(true, false, true), firstOfGroup(first, 3));
    first.close();

    MessageConsumer heir = jms.helper().createConsumer(jms.queue);
    for (String group : List.of("a", "a")) sendInGroup(jms, jms.queue, group);
    same(List.of(true, false), firstOfGroup(heir, 2));
  }

  public static void dispatchWaitsForEnoughConsumersToShareTheGroups(Jms jms) throws Exception {
    Queue queue = new ActiveMQQueue("quorum." + jms.name);
    for (String group : List.of("a", "b", "a", "b")) sendInGroup(jms, queue, group);
    MessageConsumer first = jms.helper().createConsumer(queue);
    same(null, first.receive(200));
    MessageConsumer second = jms.session(Session.AUTO_ACKNOWLEDGE).createConsumer(queue);
    same(Set.of(List.of("a", "a"), List.of("b", "b")), Set.of(take(first, 2), take(second, 2)));
  }

  public static void dispatchWaitsForItsTime(Jms jms) throws Exception {
    Queue queue = new ActiveMQQueue("patient." + jms.name);
    jms.send(queue, "a");
    long start = System.nanoTime();
    jms.receiveFrom(queue);
    check(System.nanoTime() - start >= 400_000_000, "half a second has passed");
  }

  public static void everySubscriberOfATopicCanBeRetroactive(Jms jms) throws Exception {
    Topic topic = new ActiveMQTopic("retroactive." + jms.name);
    jms.send(topic, "older", "last");
    same("last", text(jms.receiveFrom(topic)));
  }

  public static void aConsumerMayNameQueuesAndTopics(Jms jms) throws Exception {
    MessageConsumer consumer = jms.helper().createConsumer(new ActiveMQQueue(jms.name + ",topic://" + jms.name));
    jms.send(jms.queue, "queued");
    texts(take(consumer, 1), "queued");
  }

  public static void selectorsHaveFunctions(Jms jms) throws Exception {
    String selector = "REGEX('^eu-\\d+$', REPLACE(site, '(\\w+)_', '$1-')) AND INLIST(SPLIT(tags, ', ?'), 'hot')"
        + " AND NOT INLIST(MAKELIST('eu_9'), site)";
    MessageConsumer consumer = jms.helper().createConsumer(jms.topic, selector);
    for (String text : List.of("us_1:hot", "eu_1:hotter", "eu_9:hot", "eu_2:new, hot")) {
      Message message = jms.helper().createTextMessage(text);
      message.setStringProperty("site", text.split(":")[0]);
      message.setStringProperty("tags", text.split(":")[1]);
      jms.sendMessage(jms.topic, message);
    }
    texts(take(consumer, 1), "eu_2:new, hot");
  }

  public static void aMessageShowsWhenItCameAndLeftEvenWithNoTimestamp(Jms jms) throws Exception {
    MessageProducer producer = jms.helper().createProducer(jms.queue);
    producer.setDisableMessageTimestamp(true);
    long sending = System.currentTimeMillis();
    producer.send(jms.helper().createMessage());
    long sent = System.currentTimeMillis();
    Message message = jms.receiveFrom(jms.queue);
    between(sending, message.getLongProperty("JMSActiveMQBrokerInTime"), sent);
    between(sent, message.getLongProperty("JMSActiveMQBrokerOutTime"), System.currentTimeMillis());
  }

  public static void aBrowseOfTheSchedulerShowsEachSchedule(Jms jms) throws Exception {
    Message job = jms.helper().createTextMessage("job");
    job.setLongProperty(ScheduledMessage.AMQ_SCHEDULED_DELAY, 3_600_000);
    job.setLongProperty(ScheduledMessage.AMQ_SCHEDULED_PERIOD, 1000);
    job.setIntProperty(ScheduledMessage.AMQ_SCHEDULED_REPEAT, 2);
    jms.sendMessage(jms.queue, job);

    Message request = jms.helper().createMessage();
    request.setStringProperty(ScheduledMessage.AMQ_SCHEDULER_ACTION, ScheduledMessage.AMQ_SCHEDULER_ACTION_BROWSE);
    request.setJMSReplyTo(jms.helper().createTemporaryQueue());
    jms.sendMessage(new ActiveMQTopic(ScheduledMessage.AMQ_SCHEDULER_MANAGEMENT_DESTINATION), request);
    ActiveMQMessage copy = jms.receiveFrom(request.getJMSReplyTo());
    same(3_600_000L, copy.getObjectProperty(ScheduledMessage.AMQ_SCHEDULED_DELAY));
    same(1000L, copy.getObjectProperty(ScheduledMessage.AMQ_SCHEDULED_PERIOD));
    same(2, copy.getObjectProperty(ScheduledMessage.AMQ_SCHEDULED_REPEAT));
    same(jms.queue, copy.getOriginalDestination());
    check(copy.propertyExists(ScheduledMessage.AMQ_SCHEDULED_ID), "it has its job's id");
  }

  public static void aRepeatWithNoPeriodComesAtOnce(Jms jms) throws Exception {
    Message job = jms.helper().createTextMessage("again");
    job.setLongProperty(ScheduledMessage.AMQ_SCHEDULED_DELAY, 1);
    job.setIntProperty(ScheduledMessage.AMQ_SCHEDULED_REPEAT, 2);
    jms.sendMessage(jms.queue, job);
    texts(take(jms.helper().createConsumer(jms.queue), 3), "again", "again", "again");
  }

  public static void aDeadLetterHasTheClientsWholeCause(Jms jms) throws Exception {
    Queue queue = new ActiveMQQueue("failing." + jms.name);
    Session session = jms.session(Session.AUTO_ACKNOWLEDGE, "jms.redeliveryPolicy.maximumRedeliveries=0");
    String reason = "bad order ".repeat(250);
    session.createConsumer(queue).setMessageListener(message -> {
      throw new IllegalArgumentException(reason);
    });
    jms.helper().createProducer(queue).send(jms.helper().createMessage(), DeliveryMode.NON_PERSISTENT, 4, 0);

    Message letter = jms.receiveFrom(new ActiveMQQueue("ActiveMQ.DLQ.Queue." + queue.getQueueName()));
    String cause = letter.getStringProperty("dlqDeliveryFailureCause");
    check(cause.startsWith("java.lang.Throwable: Delivery[1] exceeds"), "it starts with the client's exception: " + cause);
    check(cause.endsWith("java.lang.IllegalArgumentException: " + reason), "it ends with the listener's");
    same("NON_PERSISTENT", letter.getStringProperty("originalDeliveryMode"));
  }

  public static void aDurableSubscriptionResumedWithAnotherNoLocalStartsAfresh(Jms jms) throws Exception {
    Session session = jms.session(Session.AUTO_ACKNOWLEDGE, "jms.clientID=" + jms.name);
    for (boolean noLocal : List.of(false, true, false)) {
      MessageConsumer subscriber = session.createDurableSubscriber(jms.topic, "s", null, noLocal);
      jms.send(jms.topic, MARKER);
      texts(untilMarker(subscriber));
      subscriber.close();
      jms.send(jms.topic, "missed");
    }
  }

  public static void aSlowSubscriberLosesItsLowestPrioritiesFirst(Jms jms) throws Exception {
    same(Set.of("9", "8"), survivors(jms, "lowest", "9", "1", "8", "2"));
  }

  public static void aSlowSubscriberKeepsTheNewestOfEachKey(Jms jms) throws Exception {
    same(Set.of("1a", "2c"), survivors(jms, "keyed", "1a", "2b", "2c"));
  }

  /** Sends to a subscriber that has no room, under a limit of two. A text starts with its priority, which is its key. */
  private static Set<String> survivors(Jms jms, String policy, String... texts) throws Exception {
    Topic topic = new ActiveMQTopic(policy + "." + jms.name);
    Session session = jms.session(Session.AUTO_ACKNOWLEDGE, "jms.prefetchPolicy.topicPrefetch=1");
    MessageConsumer subscriber = session.createConsumer(topic);
    jms.send(topic, "prefetched");
    for (String text : texts) {
      Message message = jms.helper().createTextMessage(text);
      message.setStringProperty("key", text.substring(0, 1));
      jms.helper().createProducer(topic).send(message, DeliveryMode.PERSISTENT, text.charAt(0) - '0', 0);
      // ActiveMQ tells the newest by its timestamp.
      Thread.sleep(2);
    }
    texts(take(subscriber, 1), "prefetched");
    return new HashSet<>(take(subscriber, 2));
  }

  private static void sendInGroup(Jms jms, Queue queue, String group) throws JMSException {
    Message message = jms.helper().createTextMessage(group);
    message.setStringProperty("JMSXGroupID", group);
    jms.sendMessage(queue, message);
  }

  private static List<Boolean> firstOfGroup(MessageConsumer consumer, int count) throws JMSException {
    List<Boolean> marks = new ArrayList<>();
    while (marks.size() < count) marks.add(next(consumer).getBooleanProperty("JMSXGroupFirstForConsumer"));
    return marks;
  }
}
