// Damages classes at random. Each must be accepted or refused as HotSpot does, and compute the same if it runs.
// flags: -Xmx64m
// The arguments, if any, are the first seed and how many to try.
import static library.Asm.*;

import java.lang.reflect.InvocationTargetException;
import java.nio.ByteBuffer;
import java.util.*;
import library.*;

public class Mutants {
    sealed interface Shape permits Box { default int size() { return 1; } }

    /** Something of everything that javac writes. */
    record Box<T>(@Deprecated T value, long count) implements Shape {
        static final double SCALE = 1.5;
        Object describe(int[] items) throws Exception {
            for (int item : items) {
                try {
                    synchronized (this) { if (item > count * SCALE) return (Runnable) () -> System.out.print(value + "" + item); }
                } catch (IllegalStateException e) {
                    switch (item) { case 1, 2, 3: continue; case 900: return new int[item][2]; default: throw e; }
                }
            }
            return new Object() {};
        }
    }

    static final String CODE = "limits 8 6, iload_0, i2l, lstore_1, iconst_3, newarray 10, astore_3, from:, aload_3, iload_0, dup2, iaload,"
            + "bipush 100, iload_0, idiv, iadd, dup_x2, iastore, i2f, fconst_2, fmul, f2d, lload_1, l2d, dadd, d2l, lstore_1, jsr bump, to:,"
            + "goto join, handler:, astore 4, jsr bump, iinc 0 5, join:, iload_0, iconst_2, if_icmplt small, ldc 'text, goto cast, small:, aload_3,"
            + "cast:, instanceof java/lang/String, dup, putstatic Subject.flag:B, getstatic Subject.flag:B, swap, isub, aload_3, arraylength, ishl,"
            + "i2l, lload_1, lxor, lreturn, bump:, astore 5, lload_1, iconst_3, lshl, lconst_1, ladd, lstore_1, ret 5, catch from to handler any";

    static void damage(byte[] file, int from, int to, SplittableRandom random) {
        int at = random.nextInt(from, to);
        file[at] = (byte) switch (random.nextInt(4)) {
            case 0 -> file[at] + 1;
            case 1 -> file[at] - 1;
            case 2 -> file[at] ^ 1 << random.nextInt(8);
            default -> random.nextInt(202);
        };
    }

    /** Whether any byte, were it an instruction, could fail to move forward. */
    static boolean mayLoop(byte[] file, int from, int to) {
        for (int at = from; at < to; at++) {
            String opcode = (file[at] & 255) < 202 ? Asm.mnemonic(file[at] & 255) : "";
            boolean jumps = opcode.startsWith("if") || opcode.startsWith("goto") || opcode.startsWith("jsr");
            if (opcode.endsWith("switch") || jumps && ByteBuffer.wrap(file).getShort(at + 1) <= 0) return true;
        }
        return false;
    }

    static Class<?> link(String name, byte[] file, Map<String, byte[]> relatives) throws ClassNotFoundException {
        Space space = new Space() {
            @Override protected Class<?> loadClass(String wanted, boolean resolve) throws ClassNotFoundException {
                return files.containsKey(wanted) && findLoadedClass(wanted) == null ? findClass(wanted) : super.loadClass(wanted, resolve);
            }
        };
        space.files.putAll(relatives);
        space.files.put(name, file);
        Class<?> loaded = space.loadClass(name);
        loaded.getConstructors();
        return loaded;
    }

    static int run(Class<?> subject) throws ReflectiveOperationException {
        List<Object> outcomes = new ArrayList<>();
        for (int argument = -1; argument <= 3; argument++) {
            try {
                outcomes.add(subject.getMethod("run", int.class).invoke(null, argument));
            } catch (InvocationTargetException e) {
                outcomes.add(e.getCause().getClass().getName());
            }
        }
        return outcomes.hashCode();
    }

    public static void main(String[] args) throws Exception {
        int first = args.length > 0 ? Integer.parseInt(args[0]) : 0, count = args.length > 1 ? Integer.parseInt(args[1]) : 2500;
        Map<String, byte[]> compiled = new HashMap<>();
        for (String name : List.of("Mutants$Shape", "Mutants$Box")) compiled.put(name, Mutants.class.getResourceAsStream(name + ".class").readAllBytes());
        Asm assembled = new Asm("Subject").version(49).field(STATIC, "flag", "B").method(PUBLIC | STATIC, "run", "(I)J", CODE);
        byte[] original = assembled.toBytes();
        // The class's empty list of attributes follows the method, whose headers take 22 bytes.
        int start = original.length - 2 - assembled.methods.size() + 22, end = start + ByteBuffer.wrap(original).getInt(start - 4);
        for (int seed = first; seed < first + count; seed++) {
            SplittableRandom random = new SplittableRandom(seed);
            byte[] whole = compiled.get("Mutants$Box").clone(), code = original.clone();
            damage(whole, random.nextBoolean() ? 0 : whole.length * 2 / 3, whole.length, random);
            damage(code, start, end, random);
            StringBuilder line = new StringBuilder().append(seed);
            for (byte[] file : List.of(whole, code)) {
                try {
                    Class<?> linked = link(file == code ? "Subject" : "Mutants$Box", file, compiled);
                    line.append(" accepted ").append(file == code && !mayLoop(code, start, end) ? run(linked) : 0);
                } catch (LinkageError | SecurityException e) {
                    line.append(" refused");
                }
            }
            System.out.println(line);
        }
    }
}
