// Cases come into use one by one, until the method's code runs what is new in it without going back to the interpreter.
// flags: -XX:-OmitStackTraceInFastThrow
// expect-jit: deopt LateInstructions.step reached an instruction that had never run
// expect-jit: invalidate LateInstructions.step instructions that had never run are hot now
import java.lang.invoke.*;
import java.util.*;
import java.util.function.*;

public class LateInstructions {
    static class Fields { boolean flag; byte small; char letter; float real; long wide; Object link; volatile double shared; }
    static class Lazy { static long count = announce("Lazy"); static String name = "lazy"; static double half(double x) { return x / 2; } }
    static class Broken { static int value = 1 / Integer.parseInt("0"); }
    static class Base { long apply(long x) { return x + 1; } }
    static class Derived extends Base { @Override long apply(long x) { return x * 3; } }
    static class Unloaded {}
    interface Marked {}

    static final Fields FIELDS = new Fields();
    static final MethodHandle NEGATE = negate();
    static Base base = new Base();

    static MethodHandle negate() {
        try {
            return MethodHandles.lookup().findStatic(Math.class, "negateExact", MethodType.methodType(long.class, long.class));
        } catch (ReflectiveOperationException e) {
            throw new AssertionError(e);
        }
    }

    static long announce(String name) {
        System.out.println(name + " from " + new Throwable().getStackTrace()[2]);
        return 5;
    }

    static long same(long x) { return x; }

    static double many(int a, double b, long c, float d, Object e, int f, int g, int h, double i, int j, String k) {
        return a + b + c + d + (e == null ? 0 : 1) + f + g + h + i + j + k.length();
    }

    static long step(int op, long x, Object any) throws Throwable {
        Fields f = any == null ? null : FIELDS;
        switch (op) {
            case 0: return same(x) + 0;
            case 1: return same(x) + 1;
            case 2: return same(x) + 2;
            case 3: return same(x) + 3;
            case 4: return same(x) + 4;
            case 5: return same(x) + 5;
            case 6: return same(x) + 6;
            case 7: return same(x) + 7;
            case 8: return same(x) + 8;
            case 9: return same(x) + 9;
            case 10: return same(x) + 10;
            case 11: return same(x) + 11;
            case 12: return same(x) + 12;
            case 13: return same(x) + 13;
            case 14: f.flag = x > 0; f.small = (byte) x; f.letter = (char) x; return (f.flag ? 1 : 0) + f.small + f.letter;
            case 15: f.real = x; f.wide = x; f.shared = x; f.link = any; return (long) (f.real + f.shared) + f.wide + f.link.hashCode();
            case 16: return (Lazy.count += x) + Lazy.name.length() + (long) Lazy.half(x);
            case 17: return new Derived().apply(x) + base.apply(x);
            case 18: return new int[(int) (x & 3) - 1].length + new String[2].length + new long[2][(int) (x & 7) - 1].length;
            case 19: return ((String) any).length() + (any instanceof Marked ? 1 : 0);
            case 20: Object none = op < 0 ? any : null; return (Unloaded) none == null && !(none instanceof Unloaded) ? 1 : 2;
            case 21: return ("<" + x + ">").length() + Fields.class.getName().length();
            case 22: LongUnaryOperator twice = y -> y * 2 + x; return twice.applyAsLong(x);
            case 23: return (long) NEGATE.invokeExact(x);
            case 24: return (long) many(1, 2.5, x, 4.5f, any, 6, 7, 8, 9.5, 10, "eleven");
            case 25: return Broken.value;
            case 26: try { return Objects.requireNonNull(any).hashCode(); } catch (NullPointerException e) { return -e.getStackTrace().length; }
            default: return ((Comparable<?>) any).toString().length();
        }
    }

    public static void main(String[] args) {
        Object[] values = {"text", 5, "more", null};
        for (int op = 0; op < 28; op++) {
            Map<String, Integer> thrown = new TreeMap<>();
            long sum = 0;
            // The early cases have to outlast the compiler's patience, and one late case what it grants to new instructions.
            for (int i = 0; i < (op < 14 ? 1500 + (2 << Math.min(op, 12)) : op == 24 ? 100_000 : 200); i++) {
                try {
                    sum = sum * 31 + step(op, i * 37 - 1000, values[i & 3]);
                } catch (Throwable e) {
                    thrown.merge(e + " " + e.getStackTrace()[0], 1, Integer::sum);
                }
            }
            System.out.println(op + " " + sum + " " + thrown);
        }
    }
}
