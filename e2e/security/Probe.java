import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import javax.jms.*;
import org.apache.activemq.ActiveMQConnectionFactory;
import org.apache.activemq.command.ActiveMQDestination;

/** For each line of "url user password action destination", prints what ActiveMQ's own client is told. */
public class Probe {
  public static void main(String[] arguments) throws Exception {
    BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
    for (String line = input.readLine(); line != null; line = input.readLine()) {
      String[] words = line.split(" ");
      System.out.println(attempt(words[0], orNull(words[1]), orNull(words[2]), words[3], words[4]));
    }
  }

  static String orNull(String word) {
    return word.equals("-") ? null : word;
  }

  static String attempt(String url, String user, String password, String action, String name) throws JMSException {
    Connection connection = new ActiveMQConnectionFactory(url + "?jms.alwaysSyncSend=true").createConnection(user, password);
    String refusal = "bad-login";
    try {
      connection.start();
      refusal = "denied";
      Session session = connection.createSession(false, Session.AUTO_ACKNOWLEDGE);
      if (action.equals("read")) session.createConsumer(destination(session, name));
      if (action.equals("write")) session.createProducer(destination(session, name)).send(session.createTextMessage("probe"));
      return "allowed";
    } catch (JMSSecurityException refused) {
      return refusal;
    } catch (JMSException failure) {
      if (failure.getMessage().contains("cannot check logins")) return "unavailable";
      if (failure.getCause() instanceof IOException) return "hung-up";
      throw failure;
    } finally {
      connection.close();
    }
  }

  static Destination destination(Session session, String name) throws JMSException {
    if (name.startsWith("temp-queue:")) return session.createTemporaryQueue();
    if (name.startsWith("temp-topic:")) return session.createTemporaryTopic();
    return ActiveMQDestination.createDestination(name, ActiveMQDestination.QUEUE_TYPE);
  }
}
