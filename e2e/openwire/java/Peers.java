import java.util.*;
import javax.jms.*;
import org.apache.activemq.advisory.AdvisorySupport;
import org.apache.activemq.command.ActiveMQMessage;
import org.apache.activemq.command.ActiveMQQueue;

/** Java's half of tests in which the other half is written in TypeScript. */
public final class Peers extends Features {
  /** Tells the test the body, type and properties of one request from the topic, and answers it. */
  public static void describeAndAnswer(Jms jms) throws Exception {
    MessageConsumer consumer = jms.helper().createConsumer(jms.topic);
    Driver.say("listening");
    ActiveMQMessage request = next(consumer);
    Map<String, Object> properties = new TreeMap<>();
    for (String name : request.getProperties().keySet()) properties.put(name, typed(request.getObjectProperty(name)));
    Driver.say(String.join(" | ", describeBody(request), request.getJMSType(), properties.toString()));

    Message reply = jms.helper().createTextMessage("reply 😀");
    reply.setJMSCorrelationID(Objects.requireNonNullElse(request.getJMSCorrelationID(), request.getJMSMessageID()));
    jms.sendMessage(request.getJMSReplyTo(), reply);
  }

  /** Takes the second message of the queue by the id that a browser shows for it. */
  public static void takeTheSecondByItsId(Jms jms) throws Exception {
    Driver.hear();
    Enumeration<?> waiting = jms.helper().createBrowser(jms.queue).getEnumeration();
    waiting.nextElement();
    String id = ((Message) waiting.nextElement()).getJMSMessageID();
    same("second", text(next(jms.helper().createConsumer(jms.queue, "JMSMessageID = '" + id + "'"))));
  }

  /** Sends one compressed message of each type to the topic, and waits for one reply. */
  public static void askWithEveryBodyType(Jms jms) throws Exception {
    Session session = jms.session(Session.AUTO_ACKNOWLEDGE, "jms.useCompression=true");
    TemporaryQueue replyTo = session.createTemporaryQueue();
    MessageConsumer replies = session.createConsumer(replyTo);
    BytesMessage bytes = session.createBytesMessage();
    bytes.writeBytes(new byte[] {0, -1});
    MapMessage map = session.createMapMessage();
    map.setLong("count", 3);
    StreamMessage stream = session.createStreamMessage();
    stream.writeString("😀");
    stream.writeBoolean(true);
    Driver.hear();
    MessageProducer producer = session.createProducer(jms.topic);
    for (Message message : List.of(session.createTextMessage("text \0 😀"), bytes, map, stream)) {
      message.setJMSCorrelationID("question");
      message.setJMSType("kind");
      message.setJMSReplyTo(replyTo);
      message.setIntProperty("number", 7);
      message.setStringProperty("face", "😀");
      producer.send(message);
    }
    same("question", next(replies).getJMSCorrelationID());
  }

  public static void askAndAwaitTheMessageId(Jms jms) throws Exception {
    Message request = jms.helper().createMessage();
    request.setJMSReplyTo(jms.helper().createTemporaryQueue());
    jms.sendMessage(jms.queue, request);
    same(request.getJMSMessageID(), jms.receiveFrom(request.getJMSReplyTo()).getJMSCorrelationID());
  }

  /** Tells the test the body and one property of a message that an advisory is about. */
  public static void describeADeadLettersOriginal(Jms jms) throws Exception {
    MessageConsumer advisories = jms.helper().createConsumer(AdvisorySupport.getMessageDLQdAdvisoryTopic((ActiveMQQueue) jms.queue));
    Driver.say("listening");
    Message original = structureOf(next(advisories));
    Driver.say(describeBody(original) + " " + original.getStringProperty("site"));
  }

  public static void receiveFromAQueueAndATopicAtOnce(Jms jms) throws Exception {
    Session session = jms.session(Session.CLIENT_ACKNOWLEDGE);
    MessageConsumer consumer = session.createConsumer(new ActiveMQQueue(jms.name + ",topic://" + jms.name));
    jms.send(jms.queue, "queued");
    texts(take(consumer, 1), "queued");
    jms.send(jms.topic, "published");
    Message last = next(consumer);
    same(jms.topic, last.getJMSDestination());
    last.acknowledge();
    consumer.close();
    texts(jms.drain(jms.queue));
  }

  /** This client has no such classes, so it shows the name that it was sent. */
  public static void passForAJakartaClient(Jms jms) throws Exception {
    jms.connect("jms.clientID=" + jms.name);
    JMSException refusal = fails(JMSException.class, () -> jms.connect("wireFormat.providerVersion=6.0.1&jms.clientID=" + jms.name));
    check(refusal.getMessage().startsWith("jakarta.jms.InvalidClientIDException: "), "it is Jakarta's: " + refusal);
  }

  /** One message at a time, so that it does not matter how many datagrams a client can replay. */
  public static void exchangeSmallAndLargeMessages(Jms jms) throws Exception {
    MessageConsumer consumer = jms.session(Session.AUTO_ACKNOWLEDGE).createConsumer(jms.queue);
    for (int index = 0; index < 12; index++) {
      String text = index + "é".repeat(index % 4 * 5000);
      jms.send(jms.queue, text);
      same(text, text(next(consumer)));
    }
  }

  public static void receiveABacklog(Jms jms) throws Exception {
    jms.send(jms.queue, numbers(600));
    texts(take(jms.session(Session.AUTO_ACKNOWLEDGE).createConsumer(jms.queue), 600), numbers(600));
  }

  public static void exchangeEveryBodyType(Jms jms) throws Exception {
    Messages.exchangeEveryBodyType(jms, "", "");
  }

  public static void logInOnlyWithThePassword(Jms jms) throws Exception {
    fails(JMSSecurityException.class, () -> jms.connect(""));
    fails(JMSSecurityException.class, () -> jms.started(jms.factory("").createConnection("ann", "wrong")));
    Connection connection = jms.started(jms.factory("").createConnection("ann", "correct-horse"));
    Session session = connection.createSession(false, Session.AUTO_ACKNOWLEDGE);
    send(session, jms.queue, "a");
    texts(take(session.createConsumer(jms.queue), 1), "a");
  }

  public static void sendThreeMessages(Jms jms) throws Exception {
    jms.send(jms.queue, "before", "unconfirmed", "after");
  }

  public static void stayIdleWithoutKeepAlives(Jms jms) throws Exception {
    Connection connection = jms.connect("wireFormat.maxInactivityDuration=0");
    Thread.sleep(2000);
    send(connection.createSession(false, Session.AUTO_ACKNOWLEDGE), jms.queue, "alive");
  }

  private static String describeBody(Message message) throws JMSException {
    if (message instanceof TextMessage) return "text " + text(message);
    if (message instanceof BytesMessage bytes) return "bytes " + Arrays.toString(Messages.bytesOf(bytes));
    if (message instanceof MapMessage map) return "map " + typed(map.getObject("key"));
    StreamMessage stream = (StreamMessage) message;
    return "stream " + typed(stream.readObject()) + " " + typed(stream.readObject());
  }

  private static String typed(Object value) {
    return value.getClass().getSimpleName() + ":" + value;
  }
}
