import com.thoughtworks.xstream.XStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.net.CookieManager;
import java.net.URI;
import java.net.http.*;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.security.cert.X509Certificate;
import java.util.UUID;
import java.util.concurrent.Future;
import java.util.zip.GZIPOutputStream;
import org.apache.activemq.command.MarshallAware;
import org.apache.activemq.transport.*;
import org.apache.activemq.util.IOExceptionSupport;
import org.apache.activemq.util.ServiceStopper;
import org.apache.activemq.util.XStreamSupport;
import org.apache.activemq.wireformat.WireFormat;

/** A stand-in for ActiveMQ's HTTP transport, which Debian lacks. XStream writes and reads the real command classes. */
public final class HttpTunnel extends TransportThreadSupport {
  private static final int COMPRESSED_FROM_BYTES = 4096;
  /** It trusts only what the real client does by default. */
  private static final XStream XSTREAM = XStreamSupport.createXStream();

  private final URI uri;
  private final String clientId = UUID.randomUUID().toString();
  private final HttpClient sender = newClient();
  private final HttpClient receiver = newClient();
  private volatile Future<HttpResponse<byte[]>> poll;

  /** Makes `http://` and `https://` URLs work in this JVM. */
  public static void register(Jms jms) {
    TransportFactory factory = new TransportFactory() {
      @Override
      protected Transport createTransport(URI location, WireFormat unused) {
        return new HttpTunnel(location);
      }

      @Override
      public TransportServer doBind(URI location) throws IOException {
        throw new IOException("This is only a client");
      }
    };
    TransportFactory.registerTransportFactory("http", factory);
    TransportFactory.registerTransportFactory("https", factory);
  }

  /** From now on, as if `org.apache.activemq.SERIALIZABLE_PACKAGES` named them. */
  public static void trustJmsClasses(Jms jms) {
    XSTREAM.allowTypesByWildcard(new String[] {"javax.**"});
  }

  private HttpTunnel(URI uri) {
    this.uri = uri;
  }

  @Override
  protected void doStart() throws Exception {
    bodyOf(receiver.send(request().method("HEAD", HttpRequest.BodyPublishers.noBody()).build(), asBytes()));
    super.doStart();
  }

  @Override
  protected void doStop(ServiceStopper stopper) {
    if (poll != null) poll.cancel(true);
  }

  @Override
  public void run() {
    try {
      while (!isStopping() && !isStopped()) {
        poll = receiver.sendAsync(request().build(), asBytes());
        ByteBuffer body = ByteBuffer.wrap(bodyOf(poll.get()));
        if (body.getInt() != body.remaining()) throw new IOException("The length before the XML is wrong");
        doConsume(XSTREAM.fromXML(StandardCharsets.UTF_8.decode(body).toString()));
      }
    } catch (Exception failure) {
      if (!isStopping() && !isStopped()) onException(IOExceptionSupport.create(failure));
    }
  }

  @Override
  public void oneway(Object command) throws IOException {
    if (command instanceof MarshallAware message) message.beforeMarshall(null);
    byte[] xml = XSTREAM.toXML(command).getBytes(StandardCharsets.UTF_8);
    boolean isCompressed = xml.length >= COMPRESSED_FROM_BYTES;
    HttpRequest.Builder post = request().POST(HttpRequest.BodyPublishers.ofByteArray(isCompressed ? gzip(xml) : xml));
    if (isCompressed) post.header("Content-Type", "application/x-gzip");
    try {
      bodyOf(sender.send(post.build(), asBytes()));
    } catch (InterruptedException interrupted) {
      throw IOExceptionSupport.create(interrupted);
    }
  }

  private HttpRequest.Builder request() {
    return HttpRequest.newBuilder(uri).header("clientID", clientId);
  }

  private static HttpClient newClient() {
    return HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).cookieHandler(new CookieManager()).build();
  }

  private static HttpResponse.BodyHandler<byte[]> asBytes() {
    return HttpResponse.BodyHandlers.ofByteArray();
  }

  private static byte[] bodyOf(HttpResponse<byte[]> response) throws IOException {
    if (response.statusCode() == 200) return response.body();
    throw new IOException(response.statusCode() + " " + new String(response.body(), StandardCharsets.UTF_8));
  }

  private static byte[] gzip(byte[] bytes) throws IOException {
    ByteArrayOutputStream compressed = new ByteArrayOutputStream();
    try (OutputStream out = new GZIPOutputStream(compressed)) {
      out.write(bytes);
    }
    return compressed.toByteArray();
  }

  @Override
  public String getRemoteAddress() {
    return uri.toString();
  }

  @Override
  public int getReceiveCounter() {
    return 0;
  }

  @Override
  public X509Certificate[] getPeerCertificates() {
    return null;
  }

  @Override
  public void setPeerCertificates(X509Certificate[] certificates) {}

  @Override
  public WireFormat getWireFormat() {
    return null;
  }
}
