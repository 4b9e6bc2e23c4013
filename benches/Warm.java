import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;

/** {@code Warm ROUNDS CLASS SCALE} runs a kernel again and again, and ends standard error with each round's seconds. */
public class Warm {
    public static void main(String[] args) throws Throwable {
        var type = MethodType.methodType(void.class, String[].class);
        var kernel = MethodHandles.lookup().findStatic(Class.forName(args[1]), "main", type);
        var seconds = new StringBuilder("\n");
        for (int round = 0; round < Integer.parseInt(args[0]); round++) {
            long before = System.nanoTime();
            kernel.invokeExact(new String[] {args[2]});
            seconds.append((System.nanoTime() - before) / 1e9).append(' ');
        }
        System.err.println(seconds);
    }
}
