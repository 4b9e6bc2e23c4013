// Calls in both directions: binding by name and by registration, every type, and more arguments than registers.
import java.lang.reflect.*;
import java.util.*;

public class Calls {
    static { System.loadLibrary("Calls"); }

    static class Base { String name() { return "base"; } }
    interface Greeter { default String greet() { return "hello"; } }
    static class Derived extends Base implements Greeter {
        final String text;
        Derived(int i, float f, String s) { text = i + " " + f + " " + s; }
        @Override String name() { return "derived " + text; }
    }

    boolean z; byte b; char c; short s; int i; long j; float f; double d; volatile Object l;
    static boolean sz; static byte sb; static char sc; static short ss; static int si; static volatile long sj;
    static float sf; static double sd; static Object sl;

    boolean echo(boolean v) { return !v; }  static boolean same(boolean v) { return v; }
    byte echo(byte v) { return (byte) -v; }  static byte same(byte v) { return v; }
    char echo(char v) { return (char) (v + 1); }  static char same(char v) { return v; }
    short echo(short v) { return (short) -v; }  static short same(short v) { return v; }
    int echo(int v) { return -v; }  static int same(int v) { return v; }
    long echo(long v) { return -v; }  static long same(long v) { return v; }
    float echo(float v) { return -v; }  static float same(float v) { return v; }
    double echo(double v) { return -v; }  static double same(double v) { return v; }
    Object echo(Object v) { return "<" + v + ">"; }  static Object same(Object v) { return v; }

    /** Each passes its argument through every form of call and both kinds of field. */
    native boolean relay(boolean v);
    native byte relay(byte v);
    native char relay(char v);
    native short relay(short v);
    native int relay(int v);
    native long relay(long v);
    native float relay(float v);
    native double relay(double v);
    native Object relay(Object v);

    static native String many(byte a, float b, long c, double d, Object e, char f, float g, int h, double i, short j, float k,
            boolean l, double m, long n, float o, Object p, double q, int r, float s, byte t, double u);
    static String join(byte a, float b, long c, double d, Object e, char f, float g, int h, double i, short j, float k,
            boolean l, double m, long n, float o, Object p, double q, int r, float s, byte t, double u) {
        return List.of(a, b, c, d, e, (int) f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u).toString();
    }

    static native int registered(int value);
    static native void unregister();
    static native void absent(int value);
    static native int größe_2(int[][] grid);
    static native String dispatch();
    static native Object[] reflect(Method method, Field field);
    static native boolean untidyBoolean();
    synchronized native boolean holdsOwnLock();
    static native int descend(int depth);
    static int climb(int depth) { return depth == 0 ? 0 : 1 + descend(depth - 1); }

    public static void main(String[] args) throws Exception {
        Calls it = new Calls();
        System.out.println(List.of(it.relay(true), it.relay((byte) -100), (int) it.relay('\ufff0'), it.relay((short) -30000), it.relay(-7),
                it.relay(1L << 50), it.relay(1.5f), it.relay(-2.25), it.relay("x")));
        System.out.println(List.of(it.z, it.b, (int) it.c, it.s, it.i, it.j, it.f, it.d, it.l));
        System.out.println(List.of(sz, sb, (int) sc, ss, si, sj, sf, sd, sl));
        int hash = 0;
        for (int n = 0; n < 1000; n++) {
            String text = many((byte) -1, n, -3L << 40, 4.5, "five", '\uffff', 7.5f, -8, 9.5, (short) -10, 11.5f,
                    true, 13.5, n, 15.5f, new StringBuilder("sixteen"), 17.5, 18, 19.5f, (byte) -20, 21.5);
            if (n == 0) System.out.println(text);
            hash = hash * 31 + text.hashCode();
        }
        System.out.println(hash);
        System.out.println(registered(20) + " " + größe_2(new int[3][]) + " " + dispatch() + " " + (untidyBoolean() == it.holdsOwnLock()));
        System.out.println(Arrays.toString(reflect(Calls.class.getDeclaredMethod("climb", int.class), Calls.class.getDeclaredField("sj"))));
        System.out.println(descend(100));
        try { descend(Integer.MAX_VALUE); } catch (StackOverflowError e) { System.out.println("overflow through C"); }
        unregister();
        for (Runnable call : List.<Runnable>of(() -> registered(1), () -> absent(1))) {
            try { call.run(); } catch (UnsatisfiedLinkError e) { System.out.println(e); }
        }
        System.out.println(größe_2(new int[4][]));
    }
}
