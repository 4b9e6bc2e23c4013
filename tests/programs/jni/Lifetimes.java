// What ends when: local references with their frame, a C thread after its destructors, and daemons before exit handlers.
// flags: -Xmx32m
public class Lifetimes {
    static { System.loadLibrary("Lifetimes"); }
    static class First { }
    static class Second { }
    static boolean isBrief;
    static int visits;

    static native byte[] packet(Object argument);
    static native void references();
    static native void visit(int stackSize);
    static native void use();

    static Object inner() { return packet("argument").length; }

    static void atStart() {
        visits++;
        if (!isBrief) report(new First());
    }

    static void atEnd() {
        visits++;
        if (!isBrief) report(new Second());
    }

    static void report(Object object) {
        System.out.println(object.getClass().getName() + " " + StackWalker.getInstance().walk(frames -> frames.count()));
    }

    public static void main(String[] args) throws Exception {
        references();
        visit(1 << 20);
        isBrief = true;
        visit(System.getProperty("os.arch").equals("amd64") ? 128 << 10 : 512 << 10);
        System.out.println("visits " + visits);
        Thread daemon = new Thread(() -> { while (true) use(); });
        daemon.setDaemon(true);
        daemon.start();
        Thread.sleep(20);
    }
}
