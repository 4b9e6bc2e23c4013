// A switch expression can put a loop between `new` and its constructor, or before `super()`.
import java.util.function.IntUnaryOperator;

public class LoopsBeforeConstructors {
    static Object escaped;

    static class Box {
        final int value;
        Box(int value) { this.value = value; }
    }

    static class Sum extends Box {
        Sum(int count) {
            super(switch (count) {
                case 0 -> -1;
                default -> { int sum = 0; for (int i = 0; i < count; i++) sum += i; yield sum; }
            });
        }
    }

    static int local(int count) {
        return new Box(switch (count) {
            default -> { int sum = 0; for (int i = 0; i < count; i++) sum = sum * 3 + i; yield sum; }
        }).value;
    }

    static int allocating(int count) {
        Box box = new Box(switch (count) {
            default -> { int sum = 0; for (int i = 0; i < count; i++) escaped = new Box(sum += i); yield sum; }
        });
        escaped = box;
        return box.value;
    }

    /** Around a `try`, javac moves the unconstructed object from the stack to a local. */
    static int catching(int count) {
        return new StringBuilder(switch (count) {
            default -> {
                int sum = 0;
                for (int i = 0; i < count; i++) {
                    try { sum += 1000 / (i - 50_000); } catch (ArithmeticException e) { sum ^= 7; }
                }
                yield "sum " + sum;
            }
        }).toString().hashCode();
    }

    static void check(String label, IntUnaryOperator subject) {
        int total = subject.applyAsInt(300_000);
        for (int i = 0; i < 20_000; i++) total = total * 31 + subject.applyAsInt(i & 7);
        System.out.println(label + ": " + total + " " + subject.applyAsInt(100_000));
    }

    public static void main(String[] args) {
        check("before super", count -> new Sum(count).value);
        check("local", LoopsBeforeConstructors::local);
        check("allocating", LoopsBeforeConstructors::allocating);
        check("catching", LoopsBeforeConstructors::catching);
    }
}
