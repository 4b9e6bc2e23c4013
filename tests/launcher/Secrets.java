import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.nio.file.Files;
import java.nio.file.Path;
import javax.tools.ToolProvider;

// Keeps its first argument and a variable in every kind of constant that the compiler builds in.
public class Secrets {
    record Pair(int number, String text) {}

    static String[] arguments;

    static class Kept {
        static final int NUMBER = Integer.parseInt(arguments[0]);
        static final long WIDE = Long.parseLong(System.getenv("SECRET_NUMBER"));
        static final double REAL = Double.longBitsToDouble(WIDE);
        static final String TEXT = System.getenv("SECRET_TEXT");
        static final Long BOX = WIDE;
        static final Pair PAIR = new Pair(NUMBER, TEXT);
        static final byte[] SIZED = new byte[Integer.getInteger("length")];
        static final MethodHandle BOUND = MethodHandles.constant(int.class, NUMBER).asType(MethodType.methodType(int.class));
    }

    static int open(int i) {
        return i ^ 0x5eed1e55;
    }

    static int number(int i) {
        return i ^ Kept.NUMBER;
    }

    static long wide(int i) {
        return i ^ Kept.WIDE;
    }

    static double real(int i) {
        return i * Kept.REAL;
    }

    static int text(int i) {
        return i ^ (Kept.TEXT.charAt(0) | Kept.TEXT.charAt(1) << 8 | Kept.TEXT.charAt(2) << 16 | Kept.TEXT.charAt(3) << 24);
    }

    static long box(int i) {
        return i ^ Kept.BOX;
    }

    static int pair(int i) {
        return i ^ Kept.PAIR.number();
    }

    static int length(int i) {
        return i ^ Kept.SIZED.length;
    }

    static int bound(int i) throws Throwable {
        return i ^ (int) Kept.BOUND.invokeExact();
    }

    /** Makes a class with the secret in its instructions, as a compiler of scripts would. That also makes this a large program. */
    static java.util.function.IntUnaryOperator script() throws Exception {
        String source = "public class Script implements java.util.function.IntUnaryOperator {"
                + " public int applyAsInt(int i) { return i ^ " + Kept.NUMBER + "; } }";
        Path file = Files.writeString(Files.createTempDirectory(Path.of("."), "script").resolve("Script.java"), source);
        ToolProvider.getSystemJavaCompiler().run(null, null, null, file.toString());
        Class<?> script = MethodHandles.lookup().defineClass(Files.readAllBytes(file.resolveSibling("Script.class")));
        return (java.util.function.IntUnaryOperator) script.getConstructor().newInstance();
    }

    public static void main(String[] args) throws Throwable {
        arguments = args;
        java.util.function.IntUnaryOperator script = args.length > 1 ? script() : i -> i;
        long sum = 0;
        for (int i = 0; i < 50_000; i++) {
            sum += open(i) + number(i) + wide(i) + (long) real(i) + text(i) + box(i) + pair(i) + length(i) + bound(i);
            sum += script.applyAsInt(i);
        }
        System.out.println(sum);
    }
}
