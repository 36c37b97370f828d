import java.io.BufferedReader;
import java.io.InputStreamReader;
import org.apache.activemq.broker.BrokerFactory;
import org.apache.activemq.broker.BrokerService;
import org.apache.activemq.broker.scheduler.Job;

/** Takes one command from each line of standard input. It prints any results, and then "done" or "failed". */
public class Company {
  public static void main(String[] arguments) throws Exception {
    BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
    Workload workload = null;
    for (String line = input.readLine(); line != null; line = input.readLine()) {
      String[] words = line.split(" ");
      try {
        switch (words[0]) {
          case "begin" -> workload = new Workload(words[1], Long.parseLong(words[2]));
          case "work" -> workload.work(Integer.parseInt(words[1]));
          case "leave-unfinished" -> workload.leaveUnfinished();
          case "work-until-cut-off" -> workload.workUntilCutOff();
          case "drain" -> new Drain(words[1]).waiting();
          case "drain-again" -> new Drain(words[1]).drainAll();
          case "drain-activemq" -> drainActiveMq(words[1], words[2]);
          default -> throw new IllegalArgumentException(line);
        }
        System.out.println("done");
      } catch (Exception error) {
        System.out.println("failed " + error + " at " + error.getStackTrace()[0] + ", cause " + error.getCause());
      }
    }
    System.exit(0);
  }

  /** Runs ActiveMQ in this JVM, which is much quicker than starting another. */
  private static void drainActiveMq(String file, String url) throws Exception {
    BrokerService broker = BrokerFactory.createBroker("xbean:file:" + file);
    broker.start();
    try {
      for (Job job : broker.getJobSchedulerStore().getJobScheduler("JMS").getAllJobs()) {
        System.out.println("job\t" + job.getJobId() + "\t" + job.getNextExecutionTime() + "\t" + job.getRepeat());
      }
      new Drain(url).waiting();
    } finally {
      broker.stop();
    }
  }
}
