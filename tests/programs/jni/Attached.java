// Threads that C starts join the VM, contend for a monitor, allocate, and leave again.
import java.util.*;

public class Attached {
    static { System.loadLibrary("Attached"); }
    static final Set<Thread> SEEN = new HashSet<>();
    static final Set<String> DESCRIPTIONS = new TreeSet<>();
    static int count;

    /** Returns the number of things that went wrong in C. */
    static native int run(Object monitor, ThreadGroup group, int rounds);

    static void visit(String text) {
        Thread thread = Thread.currentThread();
        count += Thread.holdsLock(SEEN) ? text.length() : 0;
        if (SEEN.add(thread)) {
            String name = thread.getName().replaceAll("\\d", "");
            DESCRIPTIONS.add(name + " " + thread.isDaemon() + " " + thread.getThreadGroup().getName() + " " + new Throwable().getStackTrace().length);
        }
    }

    public static void main(String[] args) {
        System.out.println(run(SEEN, new ThreadGroup("natives"), 3000) + " " + count);
        System.out.println(DESCRIPTIONS);
        System.out.println(SEEN.size() + " " + SEEN.stream().map(Thread::getState).distinct().toList());
    }
}
