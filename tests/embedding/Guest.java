// What `host.c` calls.
public class Guest {
    public static long sum(int count) {
        long sum = 0;
        for (int i = 0; i < count; i++) sum += new int[] {i, i % 7}[1] + String.valueOf(i).length();
        return sum;
    }

    /** Leaves a thread that `DestroyJavaVM` must wait for, and a hook that it must run. */
    public static void linger() {
        String creator = Thread.currentThread().getName();
        Runtime.getRuntime().addShutdownHook(new Thread(() -> System.out.println("shutdown hook")));
        new Thread(() -> {
            java.util.concurrent.locks.LockSupport.parkNanos(200_000_000);
            System.out.println(creator + " has waited, and " + System.getProperty("colour") + " is the colour");
        }).start();
    }

    public static void leave() {
        System.exit(7);
    }
}
