import java.util.*;
import javax.jms.*;
import javax.jms.Queue;
import org.apache.activemq.command.ActiveMQQueue;
import org.apache.activemq.command.ActiveMQTopic;

/** The plugins and switches that ActiveMQ ships and that change every message, so they need a broker of their own. */
public final class StockPlugins extends Features {
  public static void theBrokerStampsMessagesAndBoundsTheirLives(Jms jms) throws Exception {
    long[][] askedAndGiven = {{0, 300_000}, {100_000, 100_000}, {9_000_000, 600_000}};
    for (long[] timeToLive : askedAndGiven) {
      Message sent = jms.helper().createMessage();
      jms.helper().createProducer(jms.queue).send(sent, DeliveryMode.PERSISTENT, 4, timeToLive[0]);
      Message received = jms.receiveFrom(jms.queue);
      between(sent.getJMSTimestamp(), received.getJMSTimestamp(), System.currentTimeMillis());
      same(timeToLive[1], received.getJMSExpiration() - received.getJMSTimestamp());
    }
  }

  public static void everyMessageIsMadePersistent(Jms jms) throws Exception {
    jms.helper().createProducer(jms.queue).send(jms.helper().createMessage(), DeliveryMode.NON_PERSISTENT, 4, 0);
    same(DeliveryMode.PERSISTENT, jms.receiveFrom(jms.queue).getJMSDeliveryMode());
  }

  public static void theDeadLettersOfChosenQueuesAreDiscarded(Jms jms) throws Exception {
    Session session = jms.session(Session.SESSION_TRANSACTED, "jms.redeliveryPolicy.maximumRedeliveries=0");
    for (String fate : List.of("discarded", "kept")) {
      Queue queue = new ActiveMQQueue(fate + "." + jms.name);
      jms.send(queue, fate);
      next(session.createConsumer(queue));
      session.rollback();
    }
    same("kept", text(jms.receiveFrom(new ActiveMQQueue("ActiveMQ.DLQ"))));
  }

  public static void aVirtualTopicRemembersTheSelectorOfAConsumerThatLeft(Jms jms) throws Exception {
    Topic topic = new ActiveMQTopic("VirtualTopic." + jms.name);
    Queue queue = new ActiveMQQueue("Consumer.A." + topic.getTopicName());
    jms.helper().createConsumer(queue, "JMSType = 'wanted'").close();
    for (String type : List.of("unwanted", "wanted")) {
      Message message = jms.helper().createTextMessage(type);
      message.setJMSType(type);
      jms.sendMessage(topic, message);
    }
    texts(jms.drain(queue), "wanted");
  }

  public static void aQueueIsMirroredOnATopic(Jms jms) throws Exception {
    Topic mirror = new ActiveMQTopic("Mirror." + jms.name + ".copy");
    MessageConsumer watcher = jms.helper().createConsumer(mirror);
    jms.send(jms.queue, "a");
    Message copy = next(watcher);
    Message original = jms.receiveFrom(jms.queue);
    same(List.of("a", original.getJMSMessageID()), List.of(text(copy), copy.getJMSMessageID()));
    same(jms.queue, original.getJMSDestination());
  }

  public static void durableSubscriptionsAreRefused(Jms jms) throws Exception {
    Session session = jms.session(Session.AUTO_ACKNOWLEDGE, "jms.clientID=" + jms.name);
    fails(JMSException.class, () -> session.createDurableSubscriber(jms.topic, "s"));
    MessageConsumer plain = session.createConsumer(jms.topic);
    jms.send(jms.topic, "a");
    texts(take(plain, 1), "a");
  }
}
