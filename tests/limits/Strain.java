// Strain NAME [NUMBER]: goes up to one of the VM's limits, and past it.
import static library.Asm.*;

import java.nio.channels.FileChannel;
import java.nio.file.*;
import java.util.*;
import java.util.concurrent.locks.LockSupport;
import java.util.function.IntSupplier;
import library.*;

public class Strain {
    static final List<Object> KEPT = new ArrayList<>();
    static int depth;
    public static int key;
    public static Object sink;

    static void recurse() {
        depth++;
        recurse();
    }

    static void stack() {
        try {
            recurse();
        } catch (StackOverflowError e) {
            System.out.println("depth " + depth);
        }
    }

    static void array(int length) {
        try {
            KEPT.add(new byte[length]);
        } catch (OutOfMemoryError e) {
            System.out.println(e);
        }
    }

    static void heap() {
        try {
            while (true) KEPT.add(new byte[16 << 10]);
        } catch (OutOfMemoryError e) {
            int kibibytes = KEPT.size() * 16;
            KEPT.clear();
            System.out.println("held " + kibibytes);
        }
    }

    static void hashes() {
        int all = 0;
        for (int i = 0; i < 1000; i++) all |= new Object().hashCode();
        System.out.println("bits " + Integer.bitCount(all));
    }

    /** Uses up all but a few of the process's mappings, so that few threads are needed to reach the limit. */
    static void mappings(int spare) throws Exception {
        int most = Integer.parseInt(Files.readAllLines(Path.of("/proc/sys/vm/max_map_count")).get(0));
        try (FileChannel file = FileChannel.open(Files.write(Path.of("mapped"), new byte[1]))) {
            threads(1);
            for (int left = most - Files.readAllLines(Path.of("/proc/self/maps")).size(); left > spare; left--) {
                KEPT.add(file.map(FileChannel.MapMode.READ_ONLY, 0, 1));
            }
        }
        threads(spare);
    }

    static void threads(int count) {
        int started = 0;
        try {
            for (; started < count; started++) {
                Thread thread = new Thread(() -> { while (true) LockSupport.park(); });
                thread.setDaemon(true);
                thread.start();
            }
        } catch (OutOfMemoryError e) {
            System.out.println(e);
            System.out.print("after ");
            System.out.println(started);
        }
    }

    /** Each takes the VM's own memory, and next to no heap. */
    static void classes() throws Exception {
        Buf ballast = new Buf();
        ballast.writeBytes(new byte[1 << 20]);
        Space space = new Space(new Asm("Bulky").attribute("Ballast", ballast));
        try {
            while (true) {
                Space another = new Space();
                another.files.putAll(space.files);
                KEPT.add(another.loadClass("Bulky"));
            }
        } catch (OutOfMemoryError e) {
            KEPT.clear();
            System.out.println(e);
        }
    }

    public static int one() { return 1; }

    static Asm subject(String name, String code) { return subject(name, code, 61); }

    /** Version 49 needs no stack maps. */
    static Asm subject(String name, String code, int version) {
        return new Asm(PUBLIC, name, "java/lang/Object", "java/util/function/IntSupplier").version(version).constructor().method(PUBLIC, "getAsInt", "()I", code);
    }

    /** Loads the class afresh and calls it often enough to be compiled. */
    static IntSupplier heat(Asm subject, int expected) throws Exception {
        IntSupplier made = (IntSupplier) new Space(subject).loadClass(subject.name).getConstructor().newInstance();
        for (int call = 0; call < 2000; call++) {
            if (made.getAsInt() != expected) throw new AssertionError(subject.name);
        }
        return made;
    }

    static final String STEP = "invokestatic Strain.one:()I, iadd,";

    /** So many values are alive across a call. */
    static void frame(int values) throws Exception {
        heat(subject("Subject", "limits " + values + " 1," + "invokestatic Strain.one:()I,".repeat(values) + "iadd,".repeat(values - 1) + "ireturn"), values);
    }

    static void longest() throws Exception { heat(subject("Subject", "iconst_0," + STEP.repeat(16383) + "nop, ireturn"), 16383); }

    static void code() throws Exception {
        for (int i = 0; i < 30; i++) KEPT.add(heat(subject("Early", "iconst_0," + STEP.repeat(100) + "ireturn"), 100));
        KEPT.clear();
        Asm late = subject("Late", "iconst_0," + STEP.repeat(100) + "ireturn");
        for (int i = 0; i < 100; i++) heat(late, 100);
    }

    static String local(String operation, int index) { return "wide " + operation + " " + index + ","; }

    /** So many new objects are alive at once, and each is then used behind a branch. */
    static void values(int count) throws Exception {
        StringBuilder code = new StringBuilder("limits 4 " + (count + 1) + ",");
        for (int i = 1; i <= count; i++) code.append("iconst_1, newarray 10, dup, putstatic Strain.sink:Ljava/lang/Object;," + local("astore", i));
        code.append("iconst_0,");
        for (int i = 1; i <= count; i++) code.append(local("aload", i) + "iconst_0, iaload, ifne L" + i + ", iconst_1, iadd, L" + i + ":,");
        heat(subject("Subject", code + "ireturn", 49), count);
        resident();
    }

    /** A chain of so many new objects escapes nowhere, and lives across as many calls. */
    static void chain(int count) throws Exception {
        String link = "iconst_1, anewarray java/lang/Object, dup, iconst_0, aload_1, aastore, astore_1," + STEP;
        heat(subject("Subject", "aconst_null, astore_1, iconst_0," + link.repeat(count) + "ireturn"), count);
        resident();
    }

    static void resident() throws Exception {
        Files.readAllLines(Path.of("/proc/self/status")).stream().filter(line -> line.startsWith("VmHWM")).forEach(System.out::println);
    }

    /** Each of so many cases has a call of its own, and comes into use when those before it are hot. */
    static void cases(int count) throws Exception {
        StringBuilder targets = new StringBuilder(), bodies = new StringBuilder();
        for (int i = 0; i < count; i++) {
            targets.append(" L" + i);
            bodies.append("L" + i + ":, invokestatic Strain.one:()I, ireturn,");
        }
        IntSupplier made = heat(subject("Subject", "getstatic Strain.key:I, tableswitch L0 0" + targets + "," + bodies + "iconst_0, ireturn", 49), 1);
        for (key = 0; key < count; key++) {
            if (key == count / 2) System.out.println("halfway");
            for (int call = 0; call < 10_000; call++) made.getAsInt();
        }
    }

    static int element(int[] table, int index) { return table[index]; }

    static void faults(int count) {
        int[] table = new int[1];
        int whole = 0;
        for (int i = 1; i <= count; i++) {
            try {
                element(table, i);
            } catch (ArrayIndexOutOfBoundsException e) {
                StackTraceElement[] trace = e.getStackTrace();
                boolean hasTrace = trace.length == 3 && trace[0].getMethodName().equals("element");
                whole += hasTrace && ("Index " + i + " out of bounds for length 1").equals(e.getMessage()) ? 1 : 0;
            }
        }
        System.out.println("whole " + whole);
    }

    public static void main(String[] args) throws Exception {
        int number = args.length > 1 ? Integer.parseInt(args[1]) : 0;
        switch (args[0]) {
            case "array" -> array(number);
            case "cases" -> cases(number);
            case "chain" -> chain(number);
            case "classes" -> classes();
            case "code" -> code();
            case "faults" -> faults(number);
            case "frame" -> frame(number);
            case "hashes" -> hashes();
            case "heap" -> heap();
            case "longest" -> longest();
            case "mappings" -> mappings(number);
            case "stack" -> stack();
            case "threads" -> threads(number);
            case "values" -> values(number);
            default -> throw new IllegalArgumentException(args[0]);
        }
        System.out.println("done");
    }
}
