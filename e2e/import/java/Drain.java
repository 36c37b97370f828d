import java.util.*;
import javax.jms.*;
import javax.transaction.xa.XAResource;
import javax.transaction.xa.Xid;
import org.apache.activemq.ActiveMQConnectionFactory;
import org.apache.activemq.ActiveMQXAConnectionFactory;
import org.apache.activemq.command.ActiveMQMessage;
import org.apache.activemq.command.ActiveMQQueue;
import org.apache.activemq.command.ActiveMQTopic;

/** Prints all that a broker delivers, one message to a line, after the name of whoever got it. */
class Drain {
  private static final long PATIENCE_MS = 30_000;

  private final String url;

  Drain(String address) {
    url = address + "?jms.watchTopicAdvisories=false";
  }

  /** Takes what waits. It then commits the even prepared branches, and rolls back the odd ones. */
  void waiting() throws Exception {
    drainAll();
    finishBranches();
  }

  private Connection connect(String clientId) throws JMSException {
    Connection connection = new ActiveMQConnectionFactory(url).createConnection();
    connection.setClientID(clientId);
    connection.start();
    return connection;
  }

  private void finishBranches() throws Exception {
    XAConnection connection = new ActiveMQXAConnectionFactory(url).createXAConnection();
    XAResource resource = connection.createXASession().getXAResource();
    Xid[] branches = resource.recover(XAResource.TMSTARTRSCAN);
    Arrays.sort(branches, Comparator.comparing(xid -> xid.getBranchQualifier()[0]));
    for (Xid xid : branches) {
      System.out.println("branches\t" + xid);
      if (xid.getBranchQualifier()[0] % 2 == 0) resource.commit(xid, false);
      else resource.rollback(xid);
    }
    connection.close();
  }

  /** A marker of the lowest priority, sent last, shows where each backlog ends. */
  void drainAll() throws JMSException {
    Connection shop = connect("shop");
    Session session = shop.createSession(false, Session.AUTO_ACKNOWLEDGE);
    List<String> queues = new ArrayList<>(Names.QUEUES);
    queues.addAll(List.of(Names.STUCK, "ActiveMQ.DLQ", "deleted", "reminders"));
    for (String name : queues) mark(session, new ActiveMQQueue(name));
    // The virtual topic's queues get theirs through it, so they must exist.
    for (String name : Names.TOPICS) mark(session, new ActiveMQTopic(name));
    queues.addAll(Names.VIRTUAL_QUEUES);
    for (String name : queues) print(name, session.createConsumer(new ActiveMQQueue(name)), 1);
    for (Names.Durable durable : Names.DURABLES) {
      Topic topic = new ActiveMQTopic(durable.topic());
      MessageConsumer consumer = session.createDurableSubscriber(topic, durable.name(), durable.selector(), false);
      print(durable.name(), consumer, durable.reaches().size());
    }
    shop.close();

    Connection bank = connect("bank");
    Session ledgers = bank.createSession(false, Session.AUTO_ACKNOWLEDGE);
    for (int number = 0; number < 5; number++) {
      Topic topic = new ActiveMQTopic("ledger." + number);
      mark(ledgers, topic);
      print("ledger" + number, ledgers.createDurableSubscriber(topic, "ledger" + number), 1);
    }
    bank.close();
  }

  private static void mark(Session session, Destination destination) throws JMSException {
    Message marker = session.createMessage();
    marker.setStringProperty("color", "red");
    marker.setBooleanProperty("marker", true);
    session.createProducer(destination).send(marker, DeliveryMode.PERSISTENT, 0, 0);
  }

  private static void print(String name, MessageConsumer consumer, int markers) throws JMSException {
    for (int left = markers; left > 0; ) {
      Message message = consumer.receive(PATIENCE_MS);
      if (message == null) throw new JMSException("No marker came to " + name);
      if (message.propertyExists("marker")) left--;
      else System.out.println(name + " on " + message.getJMSDestination() + "\t" + describe((ActiveMQMessage) message));
    }
    consumer.close();
  }

  private static String describe(ActiveMQMessage message) throws JMSException {
    Map<String, Object> properties = new TreeMap<>();
    for (Object name : Collections.list((Enumeration<?>) message.getPropertyNames())) {
      properties.put((String) name, message.getObjectProperty((String) name));
    }
    List<Object> fields =
        Arrays.asList(
            message.getJMSMessageID(),
            message.getJMSTimestamp(),
            message.getJMSExpiration(),
            message.getJMSPriority(),
            message.getJMSCorrelationID(),
            message.getJMSType(),
            message.getJMSReplyTo(),
            message.getGroupID(),
            "redeliveries " + message.getRedeliveryCounter(),
            message.getJMSDestination().toString().endsWith("DLQ") ? message.getOriginalDestination() : null,
            properties,
            message.getClass().getSimpleName(),
            bodyOf(message).hashCode());
    return fields.toString().replace('\n', ' ');
  }

  private static String bodyOf(Message message) throws JMSException {
    if (message instanceof TextMessage text) return text.getText();
    if (message instanceof MapMessage map) return map.getString("text");
    byte[] bytes = new byte[(int) ((BytesMessage) message).getBodyLength()];
    ((BytesMessage) message).readBytes(bytes);
    return Arrays.toString(bytes);
  }
}
