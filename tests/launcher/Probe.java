// Does what its first argument says, so that the launcher's tests can see how it was started and how it ends.
import java.nio.channels.*;
import java.nio.file.*;
import java.util.*;

public class Probe {
    static class NoMain { }
    static class InstanceMain { public void main(String[] args) { System.out.println("instance"); } }
    static class Mortal { static volatile boolean died; protected void finalize() { died = true; } }
    static class Asserting { static boolean enabled() { boolean on = false; assert on = true; return on; } }

    static void sink(int value) { }
    static void discard(int value) { sink(value * value); }

    public static void main(String[] args) throws Exception {
        switch (args[0]) {
            case "arguments" -> System.out.println(Arrays.toString(args));
            case "properties" -> { for (int i = 1; i < args.length; i++) System.out.println(System.getProperty(args[i])); }
            case "assertions" -> System.out.println(Probe.class.desiredAssertionStatus() + " " + Asserting.enabled() + " " + Map.class.desiredAssertionStatus());
            case "boxes" -> System.out.println((Integer.valueOf(1000) == Integer.valueOf(1000)) + " " + (Integer.valueOf(1001) == Integer.valueOf(1001)));
            case "processors" -> System.out.println(Runtime.getRuntime().availableProcessors());
            case "resource" -> System.out.println(ClassLoader.getSystemResource(args[1]) != null);
            case "opens" -> System.out.println(String.class.getDeclaredField("value").trySetAccessible());
            case "flood" -> { for (int i = 0; i < 20_000; i++) System.out.println("more than a pipe holds"); }
            case "signal" -> {
                Runtime.getRuntime().addShutdownHook(new Thread(() -> System.out.println("hook ran")));
                new ProcessBuilder("sh", "-c", "kill -" + args[1] + " " + ProcessHandle.current().pid()).start();
                Thread.sleep(60_000);
            }
            case "discard" -> { for (int i = 0; i < 50_000; i++) discard(i); }
            case "trace" -> System.out.println(new Exception().getStackTrace().length);
            case "files" -> Files.lines(Path.of("/proc/self/limits")).filter(line -> line.contains("open files")).forEach(System.out::println);
            case "hoard" -> { for (List<long[]> all = new ArrayList<>(); ; ) all.add(new long[10_000]); }
            case "finalizer" -> {
                new Mortal();
                for (int i = 0; i < 20 && !Mortal.died; i++) { System.gc(); System.runFinalization(); Thread.sleep(5); }
                System.out.println(Mortal.died);
            }
            case "fork" -> {
                List<String> command = new ArrayList<>(List.of(System.getProperty("java.home") + "/bin/java", "Probe"));
                command.addAll(List.of(args).subList(1, args.length));
                System.exit(new ProcessBuilder(command).inheritIO().start().waitFor());
            }
            case "maps" -> {
                // Each of these loads a native library that names libjvm.so as a dependency.
                Selector.open().close();
                new java.util.zip.CRC32().update(1);
                System.out.println(Object.class.getResourceAsStream("Object.class").read());
                System.out.println(Files.readString(Path.of("/proc/self/maps")));
            }
            default -> throw new IllegalArgumentException(args[0]);
        }
    }
}
