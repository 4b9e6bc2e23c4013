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

    static Asm subject(String name, String code) {
        return new Asm(PUBLIC, name, "java/lang/Object", "java/util/function/IntSupplier").constructor().method(PUBLIC, "getAsInt", "()I", code);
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
        System.gc();
        heat(subject("Late", "iconst_0," + STEP.repeat(100) + "ireturn"), 100);
    }

    public static void main(String[] args) throws Exception {
        int number = args.length > 1 ? Integer.parseInt(args[1]) : 0;
        switch (args[0]) {
            case "array" -> array(number);
            case "classes" -> classes();
            case "code" -> code();
            case "frame" -> frame(number);
            case "hashes" -> hashes();
            case "heap" -> heap();
            case "longest" -> longest();
            case "mappings" -> mappings(number);
            case "stack" -> stack();
            case "threads" -> threads(number);
            default -> throw new IllegalArgumentException(args[0]);
        }
        System.out.println("done");
    }
}
