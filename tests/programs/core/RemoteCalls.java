// RMI over the loopback interface, which needs proxies, serialisation and the age of the last full collection.
// flags: -Djava.rmi.server.hostname=127.0.0.1 --add-opens=java.rmi/sun.rmi.transport=ALL-UNNAMED
import static library.Show.*;

import java.lang.reflect.Method;
import java.net.*;
import java.rmi.*;
import java.rmi.server.UnicastRemoteObject;

public class RemoteCalls {
    public record Range(int from, int to) implements java.io.Serializable {}
    public interface Halver extends Remote { Range halve(Range range, int parts) throws RemoteException; }

    public static void main(String[] args) throws Exception {
        Halver local = (range, parts) -> new Range(range.from, range.to / parts);
        Halver remote = (Halver) UnicastRemoteObject.exportObject(local, 0, null, port -> new ServerSocket(port, 1, InetAddress.getLoopbackAddress()));
        show("result", () -> remote.halve(new Range(1, 8), 2));
        show("exception", () -> remote.halve(new Range(1, 8), 0));
        UnicastRemoteObject.unexportObject(local, true);

        Method age = Class.forName("sun.rmi.transport.GC").getDeclaredMethod("maxObjectInspectionAge");
        age.setAccessible(true);
        long before = System.nanoTime();
        System.gc();
        show("age counts from the collection", () -> (long) age.invoke(null) <= (System.nanoTime() - before) / 1_000_000 + 1);
    }
}
