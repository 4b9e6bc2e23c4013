// JNA calls the C library through a proxy and directly, with structures, variadic arguments and callbacks.
// jars: jna.jar
import com.sun.jna.*;
import com.sun.jna.ptr.LongByReference;
import java.util.Arrays;

public class Jna {
    public interface Comparison extends Callback { int invoke(Pointer left, Pointer right); }
    public interface Start extends Callback { Pointer invoke(Pointer argument); }

    @Structure.FieldOrder({"quotient", "remainder"})
    public static class Division extends Structure implements Structure.ByValue { public int quotient, remainder; }

    public interface C extends Library {
        int snprintf(byte[] buffer, long size, String format, Object... arguments);
        void qsort(int[] elements, long count, long size, Comparison comparison);
        Division div(int dividend, int divisor);
        int chdir(String path) throws LastErrorException;
        int pthread_create(LongByReference thread, Pointer attributes, Start start, Pointer argument);
        int pthread_join(long thread, Pointer result);
    }

    static class Direct {
        static { Native.register(Direct.class, "m"); }
        static native double ldexp(double fraction, int exponent);
    }

    public static void main(String[] args) {
        C c = Native.load("c", C.class);
        byte[] buffer = new byte[64];
        c.snprintf(buffer, buffer.length, "%d %s %.2f", 7, "text", 2.5);
        System.out.println(Native.toString(buffer));
        int[] numbers = {5, -1, 9, 3, 0};
        c.qsort(numbers, numbers.length, 4, (left, right) -> Integer.compare(left.getInt(0), right.getInt(0)));
        System.out.println(Arrays.toString(numbers) + " " + c.div(17, 5).remainder + " " + Direct.ldexp(1.5, 4));
        try { c.chdir("absent"); } catch (LastErrorException e) { System.out.println("errno " + e.getErrorCode()); }
        Start start = argument -> { System.out.println("on a thread of C's: " + Pointer.nativeValue(argument)); return null; };
        LongByReference thread = new LongByReference();
        c.pthread_create(thread, null, start, new Pointer(42));
        c.pthread_join(thread.getValue(), null);
        java.lang.ref.Reference.reachabilityFence(start);
    }
}
