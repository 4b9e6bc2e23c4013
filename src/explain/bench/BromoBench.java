// The harness of -Xbench. Its class file is checked in, so that building Bromo needs no JDK. After a change:
//     javac --release 17 -g:none BromoBench.java
import com.sun.management.ThreadMXBean;
import java.io.File;
import java.io.IOException;
import java.lang.invoke.LambdaMetafactory;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.management.CompilationMXBean;
import java.lang.management.ManagementFactory;
import java.lang.reflect.Constructor;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.*;
import java.util.function.*;
import java.util.zip.ZipFile;

/** `list FILE CLASSES..` names the methods that could be timed, and `time FILE CLASS METHOD` times one. */
public final class BromoBench {
    static final long MILLISECOND = 1_000_000, BATCH = 2 * MILLISECOND;
    /** The time is judged after this long, and again after each doubling. It has never settled if the last fails too. */
    static final long FIRST_CHECK = 400 * MILLISECOND, LAST_CHECK = 8 * FIRST_CHECK;
    /** A method so slow that this passes before its third call is judged by what there is. */
    static final long LONGEST = 10_000 * MILLISECOND;
    /** What a method calls once is compiled after 600 calls, so a plateau before then may not be the last. */
    static final int ENOUGH_CALLS = 1200;
    static final int MOST_BATCHES = 1 << 14, PARTS = 5;

    /** Never set. Reading it keeps a call's loads from moving out of the loop. */
    static volatile boolean isOver;

    final long[] calls = new long[MOST_BATCHES], nanos = new long[MOST_BATCHES], bytes = new long[MOST_BATCHES];
    int count;

    public static void main(String[] args) throws IOException {
        String answer;
        try {
            answer = args[0].equals("list") ? list(Arrays.copyOfRange(args, 2, args.length)) : new BromoBench().time(link(args[2], args[3]));
        } catch (InvocationTargetException | ExceptionInInitializerError wrapper) {
            answer = "threw ".concat(String.valueOf(wrapper.getCause()));
        } catch (Throwable thrown) {
            answer = "threw ".concat(String.valueOf(thrown));
        }
        Files.write(Path.of(args[1]), answer.getBytes("UTF-8"));
        // The method may have started threads.
        Runtime.getRuntime().halt(0);
    }

    /** A line for each method without parameters in the classes that match one of these expressions. */
    static String list(String[] expressions) throws IOException {
        StringBuilder lines = new StringBuilder();
        Predicate<String> isWanted = java.util.regex.Pattern.compile(String.join("|", expressions)).asMatchPredicate();
        for (String entry : System.getProperty("java.class.path").split(File.pathSeparator, -1)) {
            boolean isJar = new File(entry).isFile();
            for (String file : new TreeSet<>(files(entry))) {
                String name = file.substring(0, Math.max(0, file.length() - ".class".length())).replace('/', '.');
                if (!file.endsWith(".class") || !isWanted.test(name) || name.equals("BromoBench")) continue;
                try {
                    Class<?> owner = Class.forName(name, false, BromoBench.class.getClassLoader());
                    for (Method method : owner.getDeclaredMethods()) {
                        if (method.getParameterCount() > 0 || method.isSynthetic() || Modifier.isAbstract(method.getModifiers())) continue;
                        boolean isCallable = Modifier.isStatic(method.getModifiers()) || constructor(owner) != null;
                        String descriptor = MethodType.methodType(method.getReturnType()).toMethodDescriptorString();
                        lines.append(String.join("\t", name, method.getName(), descriptor, String.valueOf(isJar), String.valueOf(isCallable))).append('\n');
                    }
                } catch (ClassNotFoundException | LinkageError unusable) {
                    // It is in the wrong folder for its package, or needs a class that is missing.
                }
            }
        }
        return lines.toString();
    }

    static List<String> files(String entry) throws IOException {
        Path root = Path.of(entry.isEmpty() ? "." : entry);
        if (Files.isRegularFile(root)) {
            try (ZipFile jar = new ZipFile(entry)) {
                return jar.stream().map(it -> it.getName()).toList();
            }
        }
        List<String> files = new ArrayList<>();
        addFiles(root.toFile(), "", files);
        return files;
    }

    /** It leaves out the folders that no package could be named after. */
    static void addFiles(File folder, String prefix, List<String> files) {
        for (File file : Objects.requireNonNullElse(folder.listFiles(), new File[0])) {
            String path = prefix.concat(file.getName());
            if (!file.isDirectory()) files.add(path);
            else if (file.getName().chars().allMatch(Character::isJavaIdentifierPart)) addFiles(file, path.concat("/"), files);
        }
    }

    static Constructor<?> constructor(Class<?> owner) {
        try {
            return Modifier.isAbstract(owner.getModifiers()) ? null : owner.getDeclaredConstructor();
        } catch (NoSuchMethodException none) {
            return null;
        }
    }

    /** Gives what calls the method a number of times. It calls as a method reference would, which costs nothing once compiled. */
    static LongConsumer link(String className, String name) throws Throwable {
        Class<?> owner = Class.forName(className);
        Method method = owner.getDeclaredMethod(name);
        Class<?> result = method.getReturnType();
        if (result == void.class) {
            Runnable call = reference(method, Runnable.class, "run", void.class);
            return times -> { for (; times > 0 && !isOver; times--) call.run(); };
        } else if (result == boolean.class) {
            BooleanSupplier call = reference(method, BooleanSupplier.class, "getAsBoolean", boolean.class);
            return times -> { for (; times > 0 && !isOver; times--) keep(call.getAsBoolean()); };
        } else if (result == double.class || result == float.class) {
            DoubleSupplier call = reference(method, DoubleSupplier.class, "getAsDouble", double.class);
            return times -> { for (; times > 0 && !isOver; times--) keep(call.getAsDouble()); };
        } else if (result.isPrimitive()) {
            LongSupplier call = reference(method, LongSupplier.class, "getAsLong", long.class);
            return times -> { for (; times > 0 && !isOver; times--) keep(call.getAsLong()); };
        }
        Supplier<?> call = reference(method, Supplier.class, "get", Object.class);
        return times -> { for (; times > 0 && !isOver; times--) keep(call.get()); };
    }

    static <T> T reference(Method method, Class<T> type, String name, Class<?> result) throws Throwable {
        Class<?> owner = method.getDeclaringClass();
        MethodHandles.Lookup lookup = MethodHandles.privateLookupIn(owner, MethodHandles.lookup());
        boolean isStatic = Modifier.isStatic(method.getModifiers());
        MethodType made = isStatic ? MethodType.methodType(type) : MethodType.methodType(type, owner), called = MethodType.methodType(result);
        MethodHandle maker = LambdaMetafactory.metafactory(lookup, name, made, called, lookup.unreflect(method), called).getTarget();
        return type.cast(isStatic ? maker.invoke() : maker.invoke(lookup.unreflectConstructor(constructor(owner)).invoke()));
    }

    // A compile command makes these blackholes.
    static void keep(boolean result) {}
    static void keep(long result) {}
    static void keep(double result) {}
    static void keep(Object result) {}

    /** Gives whether it settled, and then a warm call's nanoseconds and bytes, and the calls before it was warm. */
    String time(LongConsumer loop) {
        ThreadMXBean thread = (ThreadMXBean) ManagementFactory.getThreadMXBean();
        CompilationMXBean compiler = ManagementFactory.getCompilationMXBean();
        long check = compiler == null ? FIRST_CHECK / 2 : FIRST_CHECK, elapsed = 0, total = 0, compilingBefore = 0;
        for (long size = 1; ; ) {
            long allocated = thread.getCurrentThreadAllocatedBytes(), start = System.nanoTime();
            loop.accept(size);
            long took = Math.max(1, System.nanoTime() - start);
            bytes[count] = thread.getCurrentThreadAllocatedBytes() - allocated;
            calls[count] = size;
            nanos[count++] = took;
            elapsed += took;
            total += size;
            size = Math.max(1, Math.min(size + size / 4 + 1, (long) ((double) size * BATCH / took)));

            long compiling = compiler == null ? 0 : compiler.getTotalCompilationTime();
            if (elapsed < check / 2) compilingBefore = compiling;
            if (count < MOST_BATCHES && (elapsed < check || count < 3 && elapsed < LONGEST)) continue;
            boolean isLast = elapsed >= LAST_CHECK || count == MOST_BATCHES;
            boolean isQuiet = compiler == null || (compiling - compilingBefore) * MILLISECOND < elapsed / 50 && (total >= ENOUGH_CALLS || check > FIRST_CHECK);
            int half = secondHalf(elapsed);
            boolean hasSettled = isLast ? drift(half) < 1.1 : isQuiet && drift(half) < 1.05;
            if (hasSettled || isLast) return summary(half, hasSettled);
            check = 2 * elapsed;
            compilingBefore = compiling;
        }
    }

    /** The first batch of the second half of the time. It leaves two, if there are that many. */
    int secondHalf(long elapsed) {
        int first = count;
        for (long time = 0; first > 0 && (time < elapsed / 2 || first > count - 2); ) time += nanos[--first];
        return first;
    }

    /** How many times as long a call takes in one half of these batches as in the other. */
    double drift(int first) {
        if (count - first < 2) return 1;
        int middle = (first + count) / 2;
        double earlier = undisturbed(first, middle), later = undisturbed(middle, count);
        return Math.max(earlier, later) / Math.min(earlier, later);
    }

    /** A call's time in the batches that neither a collection nor another process has held up. */
    double undisturbed(int from, int to) {
        double[] times = new double[to - from];
        for (int i = from; i < to; i++) times[i - from] = perCall(nanos, i, i + 1);
        Arrays.sort(times);
        return times[times.length / 4];
    }

    double perCall(long[] amounts, int from, int to) {
        double amount = 0, made = 0;
        for (int i = from; i < to; i++) {
            amount += amounts[i];
            made += calls[i];
        }
        return amount / made;
    }

    /** Collections are a part of a call's cost, so the time is the median of a few long stretches. */
    String summary(int first, boolean hasSettled) {
        double[] parts = new double[Math.min(PARTS, count - first)];
        for (int i = 0; i < parts.length; i++) {
            parts[i] = perCall(nanos, first + (count - first) * i / parts.length, first + (count - first) * (i + 1) / parts.length);
        }
        Arrays.sort(parts);
        double warm = parts[(parts.length - 1) / 2];
        long warmUp = 0;
        for (int i = 0; i < first && perCall(nanos, i, i + 1) > 1.25 * warm; i++) warmUp += calls[i];
        return String.join(" ", String.valueOf(hasSettled), String.valueOf(warm), String.valueOf(perCall(bytes, first, count)), String.valueOf(warmUp));
    }
}
