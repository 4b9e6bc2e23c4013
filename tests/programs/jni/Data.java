// Strings, arrays, critical sections, direct buffers, references and exceptions, as C sees them.
// flags: -Xmx64m
import java.nio.*;
import java.util.*;

public class Data {
    static { System.loadLibrary("Data"); }
    static class Defined { @Override public String toString() { return "defined by C"; } }
    static volatile Object kept;

    static native Object[] strings(String text);
    static native Object[] arrays();
    static native void fill(int[] array, int value);
    static native ByteBuffer wrap();
    static native long inspect(Buffer buffer);
    static native int[] references(Object object);
    static native void manyLocals(int count);
    static native void fail(int how);
    static native Throwable recover(Runnable failing);
    static native Class<?> define(ClassLoader loader, byte[] bytes);

    static void collect() { System.gc(); }

    public static void main(String[] args) throws Exception {
        for (String text : List.of("plain", "a\0é", "€\ud83d\ude00\ud800.")) {
            Object[] seen = strings(text);
            System.out.println(text.equals(seen[0]) + " " + text.equals(seen[1]) + " " + text.equals(seen[2]) + " " + text.substring(1, 3).equals(seen[3])
                    + " " + text.substring(1, 3).equals(seen[4]) + " " + Arrays.toString((byte[]) seen[5]));
        }
        System.out.println(Arrays.deepToString(arrays()));

        // Another thread makes the arrays move, between the critical sections but never within one.
        Thread churn = new Thread(() -> { for (int i = 0; i < 50_000; i++) kept = new byte[2000]; });
        churn.start();
        boolean filled = true;
        for (int round = 1; round < 20 || churn.isAlive(); round++) {
            int[] array = new int[round % 2 == 0 ? 10 : 5000];
            fill(array, round);
            filled &= array[0] == round && array[array.length - 1] == round;
        }
        System.out.println("filled " + filled);

        ByteBuffer wrapped = wrap();
        System.out.println(wrapped.isDirect() + " " + wrapped.capacity() + " " + (char) wrapped.get(1));
        System.out.println(inspect(wrapped.slice(2, 3)) + " " + inspect(ByteBuffer.allocateDirect(8).put(0, (byte) 7).asIntBuffer()) + " " + inspect(ByteBuffer.allocate(4)));

        System.out.println(Arrays.toString(references(new Object())));
        manyLocals(2000);
        for (int how = 0; how < 17; how++) {
            try { fail(how); } catch (Throwable e) { System.out.println(how < 8 || how > 12 ? e : e.getClass()); }
        }
        System.out.println(recover(() -> { throw new ArithmeticException("seen by C"); }));
        byte[] bytes = Data.class.getResourceAsStream("Data$Defined.class").readAllBytes();
        var constructor = define(new ClassLoader() { }, bytes).getDeclaredConstructor();
        constructor.setAccessible(true);
        System.out.println(constructor.newInstance() + " " + (constructor.getDeclaringClass() == Defined.class));
    }
}
