// The thread bean says which threads are suspended, and which are in native code.
import java.lang.management.*;
import java.nio.ByteBuffer;
import java.nio.channels.Pipe;

public class Suspended {
    static volatile long steps;

    static ThreadInfo info(Thread thread) {
        return ManagementFactory.getThreadMXBean().getThreadInfo(thread.getId(), 1);
    }

    static Thread start(Runnable work) {
        Thread thread = new Thread(work);
        thread.setDaemon(true);
        thread.start();
        return thread;
    }

    public static void main(String[] args) throws Exception {
        Pipe pipe = Pipe.open();
        Thread reader = start(() -> {
            try {
                pipe.source().read(ByteBuffer.allocate(1));
            } catch (java.io.IOException unexpected) {
                System.out.println(unexpected);
            }
        });
        while (!info(reader).isInNative()) Thread.sleep(1);
        Thread spinner = start(() -> {
            while (true) steps++;
        });
        while (steps == 0) Thread.sleep(1);
        System.out.println(info(spinner).isInNative() + " " + info(spinner).isSuspended());
        // Later releases have taken these two methods away.
        if (Runtime.version().feature() == 17) {
            Thread.class.getMethod("suspend").invoke(spinner);
            long before = steps;
            System.gc();
            System.out.println(info(spinner).isSuspended() + " " + info(spinner).isInNative() + " " + (steps == before));
            Thread.class.getMethod("resume").invoke(spinner);
            while (steps == before) Thread.sleep(1);
            System.out.println(info(spinner).isSuspended());
        }
    }
}
