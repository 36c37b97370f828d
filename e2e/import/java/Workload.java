import java.time.LocalDate;
import java.util.List;
import java.util.Random;
import javax.jms.*;
import javax.transaction.xa.XAResource;
import javax.transaction.xa.Xid;
import org.apache.activemq.ActiveMQConnection;
import org.apache.activemq.ActiveMQConnectionFactory;
import org.apache.activemq.ActiveMQSession;
import org.apache.activemq.ActiveMQXAConnectionFactory;
import org.apache.activemq.command.ActiveMQQueue;
import org.apache.activemq.command.ActiveMQTopic;
import org.apache.activemq.command.XATransactionId;

/** Seeded random traffic, which leaves a bit of everything in a store. */
class Workload {
  private static final long HOUR = 3_600_000;

  private final Random random;
  private final String url;
  private final ActiveMQConnection connection;
  private int sent;
  private boolean hasLeftUnfinished;

  Workload(String address, long seed) throws Exception {
    random = new Random(seed);
    // Consumers pull, so none waits for a message that is not there. One rollback makes a dead letter.
    url = address + "?jms.prefetchPolicy.all=0&jms.watchTopicAdvisories=false&jms.redeliveryPolicy.maximumRedeliveries=0";
    connection = (ActiveMQConnection) new ActiveMQConnectionFactory(url).createConnection();
    connection.setClientID("shop");
    connection.start();
    Session session = connection.createSession(false, Session.AUTO_ACKNOWLEDGE);
    for (String name : Names.VIRTUAL_QUEUES) session.createConsumer(new ActiveMQQueue(name)).close();
    for (Names.Durable durable : Names.DURABLES) subscribe(session, durable).close();
    schedule(session);
    send(session, new ActiveMQQueue("deleted"));
    connection.destroyDestination(new ActiveMQQueue("deleted"));
    session.close();
  }

  void work(int steps) throws Exception {
    for (int step = 0; step < steps; step++) step();
  }

  void workUntilCutOff() {
    try {
      work(20);
      System.out.println("working");
      work(2000);
    } catch (Exception expected) {
      // The broker has gone.
    }
  }

  /**
   * Leaves a local and an XA transaction open, and four XA branches prepared. Each has sends and acknowledgements.
   * It prints who should get which message, if the even branches are committed and the odd ones rolled back.
   */
  void leaveUnfinished() throws Exception {
    hasLeftUnfinished = true;
    Session plain = connection.createSession(false, Session.AUTO_ACKNOWLEDGE);
    for (int count = 0; count < 30; count++) sendSome(plain);
    for (int count = 0; count < 12; count++) send(plain, new ActiveMQQueue("orders"));
    touchEverything(connection.createSession(true, Session.SESSION_TRANSACTED), false, false);

    XAConnection xa = new ActiveMQXAConnectionFactory(url).createXAConnection();
    xa.setClientID("bank");
    xa.start();
    for (int number = 0; number < 5; number++) {
      XASession session = xa.createXASession();
      ActiveMQTopic ledger = new ActiveMQTopic("ledger." + number);
      MessageConsumer subscriber = session.createDurableSubscriber(ledger, "ledger" + number);
      for (int count = 0; count < 3; count++) send(plain, ledger);
      Xid xid = branch(number);
      session.getXAResource().start(xid, XAResource.TMNOFLAGS);
      boolean willRollBack = number % 2 == 1;
      touchEverything(session, number < 4 && !willRollBack, willRollBack);
      expectIf(willRollBack, subscriber.receive(HOUR), "ledger" + number);
      session.getXAResource().end(xid, XAResource.TMSUCCESS);
      if (number < 4) session.getXAResource().prepare(xid);
    }
  }

  private void touchEverything(Session session, boolean willCommit, boolean willRollBack) throws JMSException {
    expectIf(willRollBack, session.createConsumer(new ActiveMQQueue("orders")).receive(HOUR), "orders");
    expectIf(willCommit, send(session, new ActiveMQQueue("other.größe")), "other.größe");
    expectIf(willCommit, send(session, new ActiveMQTopic("prices.eu"), "red"), "all", "red:only", "wide");
    Message event = send(session, new ActiveMQTopic(Names.VIRTUAL_TOPIC), "red");
    expectIf(willCommit, event, "events", Names.VIRTUAL_QUEUES.get(0), Names.VIRTUAL_QUEUES.get(1));
  }

  private static void expectIf(boolean isExpected, Message message, String... receivers) throws JMSException {
    if (!isExpected) return;
    for (String receiver : receivers) System.out.println(receiver + " " + message.getJMSMessageID());
  }

  private static Xid branch(int number) {
    XATransactionId xid = new XATransactionId();
    xid.setFormatId(number == 1 ? -5 : 4660);
    xid.setGlobalTransactionId(new byte[] {(byte) 0xfe, 0, (byte) number});
    xid.setBranchQualifier(new byte[] {(byte) number});
    return xid;
  }

  private void schedule(Session session) throws JMSException {
    MessageProducer producer = session.createProducer(new ActiveMQQueue("reminders"));
    long[][] timetables = {{5 * HOUR, 0, 0}, {1, 6 * HOUR, 3}, {7 * HOUR, HOUR, 100}, {1, 0, 0}};
    for (long[] timetable : timetables) {
      Message message = session.createTextMessage("after " + timetable[0]);
      message.setLongProperty("AMQ_SCHEDULED_DELAY", timetable[0]);
      message.setLongProperty("AMQ_SCHEDULED_PERIOD", timetable[1]);
      message.setIntProperty("AMQ_SCHEDULED_REPEAT", (int) timetable[2]);
      producer.send(message);
    }
    Message yearly = session.createTextMessage("yearly");
    yearly.setStringProperty("AMQ_SCHEDULED_CRON", "0 12 15 " + LocalDate.now().plusMonths(6).getMonthValue() + " *");
    producer.send(yearly);
    // Two are due at once. That they have come shows that the scheduler has little left to write.
    MessageConsumer consumer = session.createConsumer(new ActiveMQQueue("reminders"));
    for (int count = 0; count < 2; count++) consumer.receive(HOUR);
    consumer.close();
  }

  private void step() throws JMSException {
    int choice = random.nextInt(100);
    boolean isTransacted = choice < 30;
    int mode = random.nextBoolean() ? Session.CLIENT_ACKNOWLEDGE : ActiveMQSession.INDIVIDUAL_ACKNOWLEDGE;
    Session session = connection.createSession(isTransacted, isTransacted ? Session.SESSION_TRANSACTED : mode);
    if (isTransacted) {
      sendSome(session);
      consumeSome(session, mode, choice < 5);
      if (choice < 5) session.rollback();
      else session.commit();
    } else if (choice < 55) {
      sendSome(session);
    } else if (choice < 57) {
      send(session, new ActiveMQQueue(Names.STUCK));
    } else if (choice < 59 && !hasLeftUnfinished) {
      session.unsubscribe("fickle");
      subscribe(session, Names.DURABLES.get(3));
    } else {
      consumeSome(session, mode, false);
    }
    session.close();
  }

  private void sendSome(Session session) throws JMSException {
    for (int left = 1 + random.nextInt(5); left > 0; left--) {
      send(session, random.nextBoolean() ? new ActiveMQQueue(pick(Names.QUEUES)) : new ActiveMQTopic(pick(Names.TOPICS)));
    }
  }

  private void consumeSome(Session session, int mode, boolean justOne) throws JMSException {
    boolean isQueue = random.nextBoolean();
    List<String> queues = random.nextInt(4) == 0 ? Names.VIRTUAL_QUEUES : Names.QUEUES;
    MessageConsumer consumer =
        isQueue ? session.createConsumer(new ActiveMQQueue(pick(queues))) : subscribe(session, pick(Names.DURABLES));
    boolean leavesGaps = isQueue && mode == ActiveMQSession.INDIVIDUAL_ACKNOWLEDGE;
    for (int left = justOne ? 1 : 1 + random.nextInt(9); left > 0; left--) {
      Message message = consumer.receiveNoWait();
      if (message == null) return;
      if (!session.getTransacted() && !(leavesGaps && random.nextInt(8) == 0)) message.acknowledge();
    }
  }

  private static MessageConsumer subscribe(Session session, Names.Durable durable) throws JMSException {
    return session.createDurableSubscriber(new ActiveMQTopic(durable.topic()), durable.name(), durable.selector(), false);
  }

  private Message send(Session session, Destination destination) throws JMSException {
    return send(session, destination, pick(List.of("red", "green", "blue")));
  }

  private Message send(Session session, Destination destination, String color) throws JMSException {
    connection.setUseCompression(random.nextInt(10) == 0);
    Message message = newMessage(session, ++sent + " ü😀 " + "x".repeat(random.nextInt(random.nextInt(50) == 0 ? 100_000 : 1500)));
    message.setStringProperty("color", color);
    message.setLongProperty("number", random.nextLong());
    if (random.nextInt(4) == 0) {
      message.setJMSCorrelationID("correlation " + sent);
      message.setJMSType("type " + sent);
      message.setJMSReplyTo(new ActiveMQQueue("replies"));
      message.setStringProperty("JMSXGroupID", "group");
    }
    MessageProducer producer = session.createProducer(destination);
    producer.send(message, DeliveryMode.PERSISTENT, 1 + random.nextInt(9), random.nextInt(3) == 0 ? 9 * HOUR : 0);
    producer.close();
    return message;
  }

  private Message newMessage(Session session, String text) throws JMSException {
    switch (random.nextInt(6)) {
      case 0:
        BytesMessage bytes = session.createBytesMessage();
        bytes.writeBytes(text.getBytes(java.nio.charset.StandardCharsets.UTF_8));
        return bytes;
      case 1:
        MapMessage map = session.createMapMessage();
        map.setString("text", text);
        return map;
      default:
        return session.createTextMessage(text);
    }
  }

  private <Item> Item pick(List<Item> items) {
    return items.get(random.nextInt(items.size()));
  }
}
