import java.io.*;
import java.lang.invoke.*;
import java.lang.runtime.ObjectMethods;
import java.math.*;
import java.net.*;
import java.nio.charset.StandardCharsets;
import java.nio.file.*;
import java.time.*;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.atomic.*;
import java.util.function.*;
import java.util.jar.*;
import java.util.regex.*;
import java.util.stream.*;

/**
 * What most programs ask of the class library, so that a snapshot has it ready.
 *
 * <p>It must compile to one class file. After a change, run {@code javac --release 17 -g:none Warmup.java} here.
 */
public record Warmup(String text, int count, long size, double weight, Object other) {
    /** Runs in the VM that is saved, so it must leave nothing behind that depends on the run. */
    static void warmUp() throws Throwable {
        Warmup.class.getMethod("main", String[].class).getModifiers();
        try (var out = new PrintStream(new BufferedOutputStream(new FileOutputStream("/dev/null")), true)) {
            out.println("text");
            out.println(1);
            out.print(0.5);
            out.println(List.of(1L, 'c', true));
        }
        lambdas("text", 1, 2, 3);
        concatenations("text", List.of(), 1, 2, 0.5, 'c', true);
        var sample = new Warmup("text", 1, 2, 3, null);
        new HashSet<>(List.of(sample, new Warmup("text", 1, 2, 3, null)));
        for (String components : List.of("text", "count;count", "text;count", "text;text;weight", "text;count;size")) {
            recordMethods(components);
        }
        reflection(sample);
        streams(List.of(sample, new Warmup("other", 4, 5, 6, "")));
        String.format((Locale) null, "%s %d %5.2f %x%n", "text", 1, 0.5, 2L);
        Pattern.compile("(\\w+)\\s*=\\s*[^,.0-9]+?$").matcher("key = value").replaceAll("$1");
        new Manifest(new ByteArrayInputStream("Manifest-Version: 1.0\n".getBytes())).getMainAttributes().getValue("X");
        // Their initialisers only fill large tables.
        Class.forName("sun.util.cldr.CLDRBaseLocaleDataMetaInfo");
        Class.forName("java.lang.CharacterData00");
    }

    /** Linking a lambda generates method handles for the shape of what it captures. */
    static void lambdas(Object o, int i, long j, double d) {
        Object p = o;
        int k = i;
        List<Supplier<Object>> shapes = List.of(
                Object::new, () -> null, o::hashCode, () -> o, () -> i, () -> j, () -> d, () -> o == p, () -> i + k,
                () -> List.of(o, i), () -> List.of(i, o), () -> List.of(o, j), () -> List.of(o, d),
                () -> List.of(o, p, i), () -> List.of(o, i, k), () -> List.of(o, p, sameAs(o)));
        shapes.forEach(Supplier::get);
        Supplier<Object> three = () -> List.of(o, p, shapes), four = () -> List.of(o, p, shapes, three);
        four.get();
        IntBinaryOperator primitive = Integer::sum;
        primitive.applyAsInt(i, k);
    }

    static Object sameAs(Object o) {
        return o;
    }

    /** The same for string concatenation, by the number and the kinds of its operands. */
    static String[] concatenations(String s, Object o, int i, long j, double d, char c, boolean z) {
        return new String[] {
            "." + s, "." + o, "." + i, "." + j, "." + d, "." + c, "." + z, "." + (float) d,
            s + ".", i + ".", j + ".", d + ".", "." + s + ".", "." + i + ".", "." + j + ".", "." + d + ".",
            s + s, s + i, s + c, s + "." + s, s + "." + i, s + "." + j, s + "." + d, s + "." + z,
            i + "." + s, i + "." + i, i + "." + j, j + "." + j, d + "." + d,
            "." + s + "." + s + ".", "." + s + "." + i + ".", "." + i + "." + i + ".", "." + o + "." + o,
            s + "." + s + "." + s, s + "." + s + "." + i, s + "." + i + "." + s, s + "." + i + "." + i,
            i + "." + i + "." + i, s + "." + s + "." + s + "." + s, s + "." + i + "." + j + "." + d,
        };
    }

    /** And for a record's methods, by its components. These are only linked: {@code toString} may read the locale. */
    static void recordMethods(String components) throws Throwable {
        var lookup = MethodHandles.lookup();
        var getters = new ArrayList<MethodHandle>();
        for (String name : components.split(";")) {
            getters.add(lookup.unreflectGetter(Warmup.class.getDeclaredField(name)));
        }
        for (String name : List.of("equals", "hashCode", "toString")) {
            ObjectMethods.bootstrap(
                    lookup, name, MethodHandle.class, Warmup.class, components, getters.toArray(MethodHandle[]::new));
        }
    }

    /** From release 18 on, reflection is made of method handles too. */
    static void reflection(Warmup sample) throws Throwable {
        Warmup.class.getDeclaredConstructors()[0].newInstance("text", 1, 2L, 0.5, null);
        Object.class.getConstructor().newInstance();
        Warmup.class.getMethod("text").invoke(sample);
        Warmup.class.getMethod("count").invoke(sample);
        Warmup.class.getMethod("equals", Object.class).invoke(sample, sample);
        Warmup.class.getDeclaredMethod("sameAs", Object.class).invoke(null, sample);
        for (var field : Warmup.class.getDeclaredFields()) {
            field.get(sample);
        }
    }

    /** The library's own lambdas stay linked. */
    static void streams(List<Warmup> all) {
        all.stream().filter(it -> it.count > 0).map(Warmup::text).distinct().collect(Collectors.joining(", "));
        all.stream().flatMap(Stream::of).limit(1).collect(Collectors.toList());
        all.stream().collect(Collectors.toSet());
        all.stream().collect(Collectors.toMap(Warmup::text, Function.identity()));
        all.stream().collect(Collectors.groupingBy(Warmup::text));
        all.stream().collect(Collectors.groupingBy(Warmup::text, Collectors.counting()));
        all.stream().collect(Collectors.groupingBy(Warmup::text, TreeMap::new, Collectors.summingInt(Warmup::count)));
        all.stream().collect(Collectors.summingDouble(Warmup::weight));
        all.stream().collect(Collectors.averagingInt(Warmup::count));
        all.stream().max(Comparator.comparing(Warmup::text).thenComparingInt(Warmup::count)).map(Warmup::text);
        all.stream().anyMatch(Objects::isNull);
        all.stream().findFirst();
        all.stream().mapToInt(Warmup::count).sum();
        all.stream().mapToLong(Warmup::size).sum();
        all.stream().mapToDouble(Warmup::weight).sum();
        IntStream.range(0, 2).boxed().toList().forEach(Objects::requireNonNull);
        IntStream.of(1, 2).map(it -> it).toArray();
    }

    /** Runs in a throwaway process, only to show which classes and methods are worth preparing. */
    public static void main(String[] arguments) throws Throwable {
        var sample = new Warmup("text", 1, 2, 3, null);
        String.format("%s %,d %.2f %e", sample, 1000, 0.5, 0.5).toUpperCase().split("\\s+");
        new Scanner("1 text").nextInt();
        new BigDecimal("1.5").multiply(new BigDecimal(BigInteger.TEN.pow(30))).toString();
        new Random().nextDouble();
        Stream.of("b", "a").sorted().toArray(String[]::new);
        Arrays.sort(new int[100]);
        List.of(new LinkedList<>(List.of(1)), new PriorityQueue<>(List.of(1)), new TreeSet<>(List.of(1)),
                new LinkedHashMap<>(Map.of(1, 2)), new CopyOnWriteArrayList<>(List.of(1)),
                EnumSet.allOf(TimeUnit.class), new BitSet(), new AtomicReference<>(), Instant.now()).toString();
        new Exception(new Error()).printStackTrace(new PrintWriter(new StringWriter()));
        Runnable.class.getAnnotations();
        MethodHandles.lookup().findVirtual(String.class, "length", MethodType.methodType(int.class)).invoke("");
        System.getenv("HOME");
        files(Files.createTempDirectory("").resolve("sample.jar"));
        var pool = Executors.newFixedThreadPool(1);
        pool.submit(() -> IntStream.range(0, 100).parallel().sum()).get();
        pool.shutdown();
    }

    static void files(Path jar) throws Exception {
        var manifest = new Manifest(new ByteArrayInputStream("Manifest-Version: 1.0\n".getBytes()));
        try (var out = new JarOutputStream(Files.newOutputStream(jar), manifest);
                var in = Warmup.class.getResourceAsStream("Warmup.class")) {
            out.putNextEntry(new JarEntry("Warmup.class"));
            in.transferTo(out);
        }
        try (var loader = new URLClassLoader(new URL[] {jar.toUri().toURL()}, null)) {
            loader.loadClass("Warmup");
            new Properties().load(loader.getResource("META-INF/MANIFEST.MF").openStream());
        }
        Path text = Files.writeString(jar.resolveSibling("sample.txt"), "text\n");
        Files.readAllLines(text);
        Files.readString(text);
        try (var in = new BufferedReader(new FileReader(text.toFile(), StandardCharsets.UTF_8))) {
            in.readLine();
        }
    }
}
