package library;

import java.util.function.IntToLongFunction;

/** Runs assembled bytecode until it is compiled, and prints checksums of what it returns and throws. */
public final class Hot {
    private static final int CALLS = 30_000;
    private static final int[] EDGES = {-1, 0, 1, 127, 128, 255, 256, 0x7fff, 0x8000, 0xffff, 0x10000, Integer.MAX_VALUE, Integer.MIN_VALUE};

    /** A class without stack maps whose {@code static long run(int)} has the given code. */
    public static Asm subject(String name, String code) {
        return new Asm(Asm.PUBLIC, name, "java/lang/Object", "java/util/function/IntToLongFunction").version(49).constructor()
                .method(Asm.PUBLIC | Asm.STATIC, "run", "(I)J", code)
                .method(Asm.PUBLIC, "applyAsLong", "(I)J", "iload_1, invokestatic " + name + ".run:(I)J, lreturn");
    }

    public static void check(String name, String code) { check(subject(name, code)); }

    /** Warms up on small even arguments, so that the odd, negative and extreme ones meet compiled code. */
    public static void check(Asm subject) {
        IntToLongFunction function;
        try {
            function = (IntToLongFunction) new Space(subject).loadClass(subject.name).getConstructor().newInstance();
        } catch (ReflectiveOperationException e) {
            throw new AssertionError(e);
        }
        long tame = 0, wild = 0;
        for (int i = 0; i < CALLS; i++) tame = tame * 31 + outcome(function, 2 + 2 * (i & 15));
        StringBuilder line = new StringBuilder(subject.name).append(' ').append(tame);
        for (int edge : EDGES) line.append(' ').append(outcome(function, edge));
        for (int i = 0; i < CALLS; i++) wild = wild * 31 + outcome(function, i * 0x9e3779b9 >> (i & 15));
        System.out.println(line.append(' ').append(wild));
    }

    private static long outcome(IntToLongFunction function, int argument) {
        try {
            return function.applyAsLong(argument);
        } catch (RuntimeException e) {
            return e.getClass().getName().hashCode();
        }
    }
}
