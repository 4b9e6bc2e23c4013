import java.io.*;
import java.nio.ByteBuffer;
import java.nio.charset.Charset;
import java.nio.file.*;
import java.util.*;
import java.util.concurrent.ThreadLocalRandom;

/** Prints what a run takes from its surroundings, none of which the start-up cache may carry to another. */
public class Surroundings {
    public static void main(String[] arguments) throws Exception {
        if (List.of(arguments).equals(List.of("random"))) {
            System.out.println(Set.of(1, 2, 3, 4, 5, 6, 7, 8, 9));
            System.out.println(new Random().nextLong());
            System.out.println(ThreadLocalRandom.current().nextLong());
            System.out.println(new SplittableRandom().nextLong());
            return;
        }
        if (List.of(arguments).equals(List.of("address"))) {
            String executable = Path.of("/proc/self/exe").toRealPath().toString();
            System.out.println(Files.lines(Path.of("/proc/self/maps")).filter(it -> it.endsWith(executable)).findFirst().get());
            return;
        }
        System.out.println(List.of(arguments));
        new TreeMap<>(System.getProperties()).forEach((name, value) -> System.out.println(name + "=" + value));
        System.out.println(System.getenv("GREETING") + " " + TimeZone.getDefault().getID());
        System.out.printf("%s %s %,.1f é€%n", Locale.getDefault(), Charset.defaultCharset(), 1234.5);
        System.out.println(new File("x").getAbsolutePath() + " " + Path.of("x").toAbsolutePath());
        Path temporary = Files.createTempFile("", "");
        System.out.println(temporary.getParent() + " " + temporary.toFile().delete());
        System.out.println(new BufferedReader(new InputStreamReader(System.in)).readLine());
        try (InputStream in = ClassLoader.getSystemResourceAsStream("note.txt")) {
            System.out.println(in == null ? "no note" : new String(in.readAllBytes()));
        }
        System.out.println(Thread.getAllStackTraces().keySet().stream().map(Thread::getName).sorted().toList());
        System.out.println(ProcessHandle.current().children().count() + " children");
        System.out.println("assertions " + Surroundings.class.desiredAssertionStatus());
        System.out.println("opens " + Object.class.getModule().isOpen("java.lang", Surroundings.class.getModule()));
        try {
            System.out.println(ByteBuffer.allocateDirect(50 << 20).capacity());
        } catch (OutOfMemoryError error) {
            System.out.println("no direct memory");
        }
    }
}
