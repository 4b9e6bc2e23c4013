// Crowd COUNT stay|leave: so many methods become hot at the same moment. They stay so until all are compiled, or are left.
import static library.Asm.*;

import java.lang.management.ManagementFactory;
import java.nio.file.*;
import java.util.*;
import java.util.function.IntSupplier;
import library.*;

public class Crowd {
    static final int STEPS = 300;

    public static int one() { return 1; }

    static void call(List<IntSupplier> crowd, int rounds) {
        for (int round = 0; round < rounds; round++) {
            for (IntSupplier it : crowd) if (it.getAsInt() != STEPS) throw new AssertionError();
        }
    }

    static long compilerThreads() throws Exception {
        long count = 0;
        try (var tasks = Files.newDirectoryStream(Path.of("/proc/self/task"))) {
            for (Path task : tasks) count += Files.readString(task.resolve("comm")).startsWith("Bromo compiler") ? 1 : 0;
        }
        return count;
    }

    public static void main(String[] args) throws Exception {
        var compiler = ManagementFactory.getCompilationMXBean();
        Asm subject = new Asm(PUBLIC, "Subject", "java/lang/Object", "java/util/function/IntSupplier").constructor()
                .method(PUBLIC, "getAsInt", "()I", "iconst_0," + "invokestatic Crowd.one:()I, iadd,".repeat(STEPS) + "ireturn");
        List<IntSupplier> crowd = new ArrayList<>();
        while (crowd.size() < Integer.parseInt(args[0])) {
            crowd.add((IntSupplier) new Space(subject).loadClass("Subject").getConstructor().newInstance());
        }
        call(crowd, 650);
        // Until the compiler has nothing more to do.
        for (long before = -1; before != compiler.getTotalCompilationTime(); ) {
            before = compiler.getTotalCompilationTime();
            for (long end = System.nanoTime() + 500_000_000; System.nanoTime() < end; ) {
                if (args[1].equals("stay")) call(crowd, 1);
                else Thread.sleep(10);
            }
        }
        System.out.println("threads " + compilerThreads());
    }
}
