import java.util.*;
import java.util.concurrent.*;
import javax.jms.*;
import org.apache.activemq.command.ActiveMQMessage;

/** Checks and waits for features. A feature is a public static method that takes a {@link Jms}. */
abstract class Features {
  /** Only there so that a failing feature ends. */
  static final long PATIENCE_MS = Long.getLong("patience", 40_000);
  static final String MARKER = "marker";

  interface Action {
    void run() throws Exception;
  }

  static void send(Session session, Destination destination, String... texts) throws JMSException {
    MessageProducer producer = session.createProducer(destination);
    for (String text : texts) producer.send(session.createTextMessage(text));
    producer.close();
  }

  /** Returns once the broker has handled all that this session's connection sent before. */
  static void roundTrip(Session session) throws JMSException {
    session.createTemporaryQueue().delete();
  }

  @SuppressWarnings("unchecked")
  static <M extends Message> M next(MessageConsumer consumer) throws JMSException {
    Message message = consumer.receive(PATIENCE_MS);
    check(message != null, "a message arrives");
    return (M) message;
  }

  static <T> T next(BlockingQueue<T> events) throws InterruptedException {
    T event = events.poll(PATIENCE_MS, TimeUnit.MILLISECONDS);
    check(event != null, "the event happens");
    return event;
  }

  @SuppressWarnings("unchecked")
  static <S> S structureOf(Message advisory) {
    return (S) ((ActiveMQMessage) advisory).getDataStructure();
  }

  static String text(Message message) {
    try {
      return ((TextMessage) message).getText();
    } catch (JMSException failure) {
      throw new AssertionError(failure);
    }
  }

  static List<String> take(MessageConsumer consumer, int count) throws JMSException {
    List<String> texts = new ArrayList<>();
    while (texts.size() < count) texts.add(text(next(consumer)));
    return texts;
  }

  static List<String> untilMarker(MessageConsumer consumer) throws JMSException {
    List<String> texts = new ArrayList<>();
    for (String text = text(next(consumer)); !text.equals(MARKER); text = text(next(consumer))) texts.add(text);
    return texts;
  }

  static String[] numbers(int count) {
    String[] numbers = new String[count];
    Arrays.setAll(numbers, Integer::toString);
    return numbers;
  }

  static void check(boolean holds, String what) {
    if (!holds) throw new AssertionError("expected that " + what);
  }

  static void same(Object expected, Object actual) {
    if (Objects.deepEquals(expected, actual)) return;
    throw new AssertionError(String.format("expected %.300s but got %.300s", expected, actual));
  }

  static void between(long least, long actual, long most) {
    check(least <= actual && actual <= most, actual + " is from " + least + " to " + most);
  }

  static void texts(List<String> actual, String... expected) {
    same(List.of(expected), actual);
  }

  static <E extends Exception> E fails(Class<E> type, Action action) throws Exception {
    try {
      action.run();
    } catch (Exception failure) {
      if (type.isInstance(failure)) return type.cast(failure);
      throw failure;
    }
    throw new AssertionError("expected a " + type.getSimpleName());
  }

  /** Has the test kill the broker and start it again. */
  static void restartBroker() throws InterruptedException {
    Driver.say("restart");
    Driver.hear();
  }
}
