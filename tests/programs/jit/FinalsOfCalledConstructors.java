// flags: -XX:CompileCommand=quiet -XX:CompileCommand=dontinline,*Pair.<init>
// An object is allocated before its constructor's arguments are computed. If the allocation sinks past a loop among them,
// the fields get their zeros again, and a constructor that is called then overwrites those.
import java.lang.invoke.*;

public class FinalsOfCalledConstructors {
    record Pair(int number, String text) {}

    static final MethodHandle MAKE;

    static {
        try {
            MAKE = MethodHandles.lookup().findConstructor(Pair.class, MethodType.methodType(void.class, int.class, String.class));
        } catch (ReflectiveOperationException e) {
            throw new AssertionError(e);
        }
    }

    static int digits(int number) {
        int count = 1;
        while ((number /= 10) != 0) count++;
        return count;
    }

    static int direct(int number) {
        Pair pair = new Pair(digits(number), "text");
        return pair.number() + (pair.text() == null ? 0 : 100);
    }

    static int throughHandle(int number) throws Throwable {
        Pair pair = (Pair) MAKE.invokeExact(digits(number), "text");
        return pair.number() + (pair.text() == null ? 0 : 100);
    }

    public static void main(String[] args) throws Throwable {
        long first = 0, second = 0;
        for (int i = 0; i < 300_000; i++) {
            first += direct(i);
            second += throughHandle(i);
        }
        System.out.println(first + " " + second);
    }
}
