// A collection must be able to stop a thread in compiled code that would go on for hours.
// flags: -XX:CompileCommand=quiet -XX:CompileCommand=dontinline,EndlessLoops.hash
import java.util.function.IntToLongFunction;
import library.*;

public class EndlessLoops {
    static long hash(int[] values, long hash) {
        for (int value : values) hash = hash * 31 + value;
        return hash;
    }

    // Each of the two loops is bounded by an array, but together they are not.
    static long hashOften(int[] values) {
        long hash = 0;
        for (int value : values) hash = hash(values, hash + value);
        return hash;
    }

    // Counts down to zero by twos, so an odd number never gets there. The order of the arms decides which entry is first.
    static IntToLongFunction twoEntries(String name, String branch) throws Exception {
        Asm subject = Hot.subject(name, "iload_0, bipush 14, iand, " + branch + " b,"
                + "a:, iinc 0 -2, b:, iload_0, ifne a, lconst_1, lreturn");
        return (IntToLongFunction) new Space(subject).loadClass(name).getConstructor().newInstance();
    }

    static void collectDuring(String name, Runnable endless) throws InterruptedException {
        Thread thread = new Thread(endless);
        thread.setDaemon(true);
        thread.start();
        Thread.sleep(30);
        System.gc();
        System.out.println(name + " " + thread.isAlive());
    }

    public static void main(String[] args) throws Exception {
        IntToLongFunction[] functions = {twoEntries("Rarely", "ifeq"), twoEntries("Mostly", "ifne")};
        int[] few = new int[16];
        for (int i = 0; i < 20_000; i++) {
            hashOften(few);
            for (IntToLongFunction function : functions) function.applyAsLong(2 + 2 * (i & 15));
        }
        collectDuring("nested", () -> hashOften(new int[4_000_000]));
        for (IntToLongFunction function : functions) collectDuring("two entries", () -> function.applyAsLong(3));
    }
}
