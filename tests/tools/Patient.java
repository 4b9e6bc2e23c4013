// A program for tools to look into. It says when it is ready, and then ends as a line of its input tells it to.
import java.lang.management.ManagementFactory;
import java.util.*;
import java.util.concurrent.locks.ReentrantLock;
import javax.management.remote.*;

public class Patient {
    record Hoarded(int id) {}

    static final List<Object> HOARD = new ArrayList<>();

    static synchronized String await() {
        new ReentrantLock() {{ HOARD.add(this); }}.lock();
        System.out.println("ready");
        return new Scanner(System.in).nextLine();
    }

    public static void main(String[] args) throws Exception {
        switch (args[0]) {
            case "contention" -> System.out.println(ManagementFactory.getThreadMXBean().isThreadContentionMonitoringEnabled());
            case "connect" -> {
                var address = new JMXServiceURL("service:jmx:rmi:///jndi/rmi://127.0.0.1:" + args[1] + "/jmxrmi");
                try (var refused = JMXConnectorFactory.connect(address)) {
                    System.out.println("anybody may connect");
                } catch (SecurityException expected) {
                    var credentials = Map.of(JMXConnector.CREDENTIALS, new String[] {"monitorRole", "word"});
                    try (var connector = JMXConnectorFactory.connect(address, credentials)) {
                        System.out.println(connector.getMBeanServerConnection().getAttribute(ManagementFactory.getRuntimeMXBean().getObjectName(), "Pid"));
                    }
                }
            }
            default -> {
                for (int i = 0; i < 12_345; i++) HOARD.add(new Hoarded(i));
                switch (await()) {
                    case "halt" -> Runtime.getRuntime().halt(0);
                    case "exhaust" -> { while (true) HOARD.add(new long[1 << 18]); }
                }
            }
        }
    }
}
