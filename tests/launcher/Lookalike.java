import java.lang.reflect.Field;
import sun.misc.Unsafe;

// `tests/suite/saved_code.rs` puts this class's address into the low half of each constant.
public final class Lookalike {
    static double real(Object o, double d) {
        return o instanceof Lookalike ? d * 0x1.0000000000000p0 : 0;
    }

    static long wide(Object o, long n) {
        return o instanceof Lookalike ? n ^ 0x0000000000000L + (1L << 60) : 0;
    }

    static int narrow(Object o, int n) {
        return o instanceof Lookalike ? n - (int) 0x0000000000000L : 0;
    }

    public static void main(String[] args) throws Exception {
        Object o = new Lookalike();
        double[] results = new double[3];
        for (int i = 0; i < 5000; i++) {
            results = new double[] {real(o, i), (int) wide(o, i), narrow(o, i)};
        }
        System.out.println(java.util.Arrays.toString(results));
        Field unsafe = Unsafe.class.getDeclaredField("theUnsafe");
        unsafe.setAccessible(true);
        System.err.printf("class at %013x%n", ((Unsafe) unsafe.get(null)).getInt(o, 4L));
    }
}
