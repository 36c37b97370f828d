import java.util.*;
import java.util.concurrent.*;
import javax.jms.*;
import javax.jms.Queue;
import org.apache.activemq.ActiveMQConnection;
import org.apache.activemq.ActiveMQSession;
import org.apache.activemq.command.ActiveMQQueue;
import org.apache.activemq.command.ActiveMQTextMessage;

public final class Acknowledgements extends Features {
  public static void autoAcknowledgeConsumesWhatWasReceived(Jms jms) throws Exception {
    consumeBeyondThePrefetch(jms, Session.AUTO_ACKNOWLEDGE, "");
  }

  public static void dupsOkAcknowledgesInBatches(Jms jms) throws Exception {
    Session session = jms.session(Session.DUPS_OK_ACKNOWLEDGE, "jms.prefetchPolicy.all=10");
    MessageConsumer subscriber = session.createConsumer(jms.topic);
    jms.send(jms.topic, numbers(35));
    texts(take(subscriber, 35), numbers(35));
    consumeBeyondThePrefetch(jms, Session.DUPS_OK_ACKNOWLEDGE, "");
  }

  public static void optimizedAcknowledgeConsumesWhatWasReceived(Jms jms) throws Exception {
    consumeBeyondThePrefetch(jms, Session.AUTO_ACKNOWLEDGE, "&jms.optimizeAcknowledge=true");
  }

  public static void acknowledgementsMayWaitForAnAnswer(Jms jms) throws Exception {
    consumeBeyondThePrefetch(jms, Session.AUTO_ACKNOWLEDGE, "&jms.sendAcksAsync=false");
  }

  public static void clientAcknowledgeCoversAllThatWasReceivedBeyondThePrefetch(Jms jms) throws Exception {
    jms.send(jms.queue, numbers(32));
    Session session = jms.session(Session.CLIENT_ACKNOWLEDGE, "jms.prefetchPolicy.all=4");
    MessageConsumer consumer = session.createConsumer(jms.queue);
    take(consumer, 29);
    next(consumer).acknowledge();
    next(consumer);
    consumer.close();
    roundTrip(session);
    texts(jms.drain(jms.queue), "30", "31");
  }

  public static void individualAcknowledgeCoversOneMessage(Jms jms) throws Exception {
    jms.send(jms.queue, "a", "b", "c");
    Session session = jms.session(ActiveMQSession.INDIVIDUAL_ACKNOWLEDGE);
    MessageConsumer consumer = session.createConsumer(jms.queue);
    next(consumer);
    next(consumer).acknowledge();
    consumer.close();
    roundTrip(session);
    texts(jms.drain(jms.queue), "a", "c");
  }

  public static void onlyWhatTheApplicationSawIsMarkedRedelivered(Jms jms) throws Exception {
    for (String closed : List.of("consumer", "session", "connection")) {
      jms.send(jms.queue, "seen", "prefetched");
      Connection connection = jms.connect("");
      Session session = connection.createSession(false, Session.CLIENT_ACKNOWLEDGE);
      MessageConsumer consumer = session.createConsumer(jms.queue);
      next(consumer);
      if (closed.equals("consumer")) consumer.close();
      if (closed.equals("session")) session.close();
      connection.close();

      MessageConsumer second = jms.helper().createConsumer(jms.queue);
      same(2, next(second).getIntProperty("JMSXDeliveryCount"));
      same(false, next(second).getJMSRedelivered());
      second.close();
    }
  }

  public static void orderlyClosesAreCountedButAreNotFailures(Jms jms) throws Exception {
    jms.send(jms.queue, "patient");
    ActiveMQConnection connection = jms.connect("");
    Session session = connection.createSession(false, Session.CLIENT_ACKNOWLEDGE);
    for (int count = 1; count <= 11; count++) {
      MessageConsumer consumer = session.createConsumer(jms.queue);
      same(count, next(consumer).getIntProperty("JMSXDeliveryCount"));
      if (count < 11) consumer.close();
    }
    connection.getTransport().narrow(java.net.Socket.class).close();
    same(12, jms.<Message>receiveFrom(jms.queue).getIntProperty("JMSXDeliveryCount"));
  }

  public static void recoverDeliversAgain(Jms jms) throws Exception {
    jms.send(jms.queue, "a", "b");
    Session session = jms.session(Session.CLIENT_ACKNOWLEDGE);
    MessageConsumer consumer = session.createConsumer(jms.queue);
    take(consumer, 2);
    session.recover();
    same(true, next(consumer).getJMSRedelivered());
    next(consumer).acknowledge();
    consumer.close();
    roundTrip(session);
    texts(jms.drain(jms.queue));
  }

  public static void aListenerThatKeepsFailingPoisonsTheMessage(Jms jms) throws Exception {
    jms.send(jms.queue, "poison", "good");
    BlockingQueue<String> seen = new LinkedBlockingQueue<>();
    Session session = jms.session(Session.AUTO_ACKNOWLEDGE, "jms.redeliveryPolicy.maximumRedeliveries=2");
    session.createConsumer(jms.queue).setMessageListener(message -> {
      seen.add(text(message));
      if (text(message).equals("poison")) throw new RuntimeException("cannot digest");
    });
    texts(List.of(next(seen), next(seen), next(seen), next(seen)), "poison", "poison", "poison", "good");

    ActiveMQTextMessage dead = jms.receiveFrom(jms.deadLetters);
    same("poison", dead.getText());
    same(jms.queue, dead.getOriginalDestination());
    check(dead.getStringProperty("dlqDeliveryFailureCause").contains("cannot digest"), "the cause is given");
  }

  public static void theRedeliveryLimitHoldsAcrossConsumers(Jms jms) throws Exception {
    jms.send(jms.queue, "poison");
    Session session = jms.session(Session.SESSION_TRANSACTED, "jms.redeliveryPolicy.maximumRedeliveries=8");
    for (int count = 1; count <= 9; count++) {
      MessageConsumer consumer = session.createConsumer(jms.queue);
      same(count, next(consumer).getIntProperty("JMSXDeliveryCount"));
      session.rollback();
      consumer.close();
    }
    same("poison", text(jms.receiveFrom(jms.deadLetters)));
  }

  public static void theBrokerRetriesWhatTheClientGaveUpOn(Jms jms) throws Exception {
    Queue queue = new ActiveMQQueue("retried." + jms.name);
    jms.send(queue, "poison");
    Session session = jms.session(Session.SESSION_TRANSACTED, "jms.redeliveryPolicy.maximumRedeliveries=0");
    MessageConsumer consumer = session.createConsumer(queue);
    for (int count = 1; count <= 4; count++) {
      same(count, next(consumer).getIntProperty("JMSXDeliveryCount"));
      session.rollback();
    }
    same("poison", text(jms.receiveFrom(new ActiveMQQueue("ActiveMQ.DLQ.Queue.retried." + jms.name))));
  }

  public static void aMessageThatExpiresInThePrefetchIsDeadLettered(Jms jms) throws Exception {
    Session session = jms.session(Session.AUTO_ACKNOWLEDGE);
    MessageConsumer consumer = session.createConsumer(jms.queue);
    Message stale = session.createTextMessage("stale");
    session.createProducer(jms.queue).send(stale, DeliveryMode.PERSISTENT, 4, 500);
    jms.send(jms.queue, "fresh");
    while (System.currentTimeMillis() <= stale.getJMSExpiration()) Thread.sleep(50);

    texts(take(consumer, 1), "fresh");
    same(stale.getJMSExpiration(), jms.receiveFrom(jms.deadLetters).getLongProperty("originalExpiration"));
  }

  private static void consumeBeyondThePrefetch(Jms jms, int mode, String options) throws Exception {
    jms.send(jms.queue, numbers(35));
    Connection connection = jms.connect("jms.prefetchPolicy.all=10" + options);
    MessageConsumer consumer = connection.createSession(false, mode).createConsumer(jms.queue);
    texts(take(consumer, 33), numbers(33));
    connection.close();
    texts(jms.drain(jms.queue), "33", "34");
  }
}
