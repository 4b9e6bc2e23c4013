// Classes get new files while their old code is hot, inlined, running, and known to handles and to reflection.
// premain: unused
// flags: -XX:MaxMetaspaceSize=24m -XX:+AllowRedefinitionToAddDeleteMethods
// expect-jit: invalidate Redefinition.hotLoop a debugger or an agent has touched
import java.lang.annotation.*;
import java.lang.instrument.*;
import java.lang.invoke.*;
import java.nio.charset.StandardCharsets;
import java.util.concurrent.atomic.*;
import java.util.function.*;
import library.*;

public class Redefinition {
    static Instrumentation agent;

    public static void premain(String options, Instrumentation given) { agent = given; }

    @Retention(RetentionPolicy.RUNTIME)
    @interface Label { String value(); }

    @Label("edition-0")
    static class Subject implements Supplier<String> {
        static int calls;
        String first = "first", other = "other";

        static String word() { calls++; return "edition-0"; }

        @Label("edition-0")
        public String get() { return "edition-0"; }

        static String around(Runnable middle) {
            String before = "edition-0";
            middle.run();
            Supplier<String> late = () -> "lambda of edition-0";
            return before + ", edition-0, " + word() + ", " + late.get() + ", " + new Throwable().getStackTrace()[0].getMethodName();
        }

        static Throwable trace() { return new Throwable("edition-0"); }
    }

    static class Heir extends Subject {}

    static byte[] file(Class<?> type) {
        try (var in = type.getResourceAsStream("/" + type.getName() + ".class")) {
            return in.readAllBytes();
        } catch (java.io.IOException e) {
            throw new AssertionError(e);
        }
    }

    static final String ORIGINAL = new String(file(Subject.class), StandardCharsets.ISO_8859_1);

    static void redefine(Class<?> type, byte[] bytes) {
        try {
            agent.redefineClasses(new ClassDefinition(type, bytes));
        } catch (ClassNotFoundException | UnmodifiableClassException e) {
            throw new AssertionError(e);
        }
    }

    static byte[] bytesOf(int edition) {
        return ORIGINAL.replace("edition-0", "edition-" + edition).getBytes(StandardCharsets.ISO_8859_1);
    }

    static void edition(int number) { redefine(Subject.class, bytesOf(number)); }

    static void hotLoop() {
        String seen = "";
        for (int i = 0; i < 300_000; i++) {
            if (i % 100_000 == 99_000) edition(1 + i / 100_000);
            String word = Subject.word();
            if (word != seen) System.out.println(i + " " + (seen = word));
        }
        System.out.println("calls " + Subject.calls);
    }

    static void everyWayIn() throws Throwable {
        Supplier<String> heir = new Heir(), bound = heir::get;
        var reflected = Subject.class.getDeclaredMethod("get");
        var handle = MethodHandles.lookup().unreflect(reflected);
        for (int edition = 4; edition < 6; edition++) {
            edition(edition);
            String all = "";
            for (int i = 0; i < 2000; i++) all = heir.get() + bound.get() + reflected.invoke(heir) + handle.invoke(heir);
            System.out.println(all + " " + Subject.class.getAnnotation(Label.class).value());
            System.out.println(Heir.class.getMethod("get").getAnnotation(Label.class).value());
        }
        // This one was made before, and has not parsed its annotations yet.
        System.out.println(reflected.getAnnotation(Label.class).value());
    }

    static void runningFrames() throws Exception {
        edition(6);
        Throwable old = Subject.trace();
        System.out.println(Subject.around(() -> edition(7)));
        System.out.println(old.getMessage() + " " + old.getStackTrace()[0].getMethodName());
        // Its loop is compiled, and in another thread.
        var latest = new AtomicReference<String>();
        Thread spinner = new Thread(() -> {
            for (String word = ""; word != "edition-9"; ) latest.set(word = Subject.word());
        });
        spinner.start();
        for (int edition = 8; edition <= 9; edition++) {
            Thread.sleep(20);
            edition(edition);
            while (!("edition-" + edition).equals(latest.get())) Thread.yield();
        }
        spinner.join();
    }

    static Asm getter(int flags, String field) {
        return new Asm(flags, "Made", "java/lang/Object", "java/util/function/IntSupplier").version(50)
                .field(0, "one", "I").field(0, "two", "I")
                .method(Asm.PUBLIC, "getAsInt", "()I", "aload_0, getfield Made." + field + ":I, ireturn")
                .method(Asm.PUBLIC, "<init>", "()V", "aload_0, invokespecial java/lang/Object.<init>:()V, "
                        + "aload_0, iconst_1, putfield Made.one:I, aload_0, iconst_2, putfield Made.two:I, return");
    }

    static Asm made() { return getter(Asm.PUBLIC, "two"); }

    static void refusals() throws Exception {
        Class<?> type = new Space(getter(Asm.PUBLIC, "one")).loadClass("Made");
        IntSupplier made = (IntSupplier) type.getConstructor().newInstance();
        Runnable show = () -> System.out.println(made.getAsInt() + made.getAsInt() + made.getAsInt());
        show.run();
        Asm[] bad = {
            new Asm("Other"), new Asm("Made"), getter(Asm.PUBLIC | Asm.FINAL, "two"), made().field(0, "three", "I"),
            made().method(Asm.PUBLIC, "more", "()V", "return"), made().version(9999), getter(Asm.PUBLIC, "two:F, fneg, getfield Made.two"),
        };
        for (Asm attempt : bad) {
            try {
                agent.redefineClasses(new ClassDefinition(Subject.class, bytesOf(1)), new ClassDefinition(type, attempt.toBytes()));
            } catch (LinkageError | UnsupportedOperationException e) {
                System.out.println(e);
            }
        }
        System.out.println(Subject.word());
        show.run();
        redefine(type, made().method(Asm.PRIVATE | Asm.STATIC, "added", "()I", "iconst_5, ireturn").toBytes());
        show.run();
        var added = type.getDeclaredMethod("added");
        added.setAccessible(true);
        var handle = MethodHandles.lookup().unreflect(added);
        System.out.println(added.invoke(null) + " " + type.getDeclaredMethods().length);
        redefine(type, made().toBytes());
        try {
            handle.invoke();
        } catch (Throwable e) {
            System.out.println(e.getClass() + " " + type.getDeclaredMethods().length);
        }
    }

    /** Together these files are far larger than the metaspace. */
    static void oldEditionsGo() throws Exception {
        IntFunction<Asm> large = round -> {
            Asm asm = getter(Asm.PUBLIC, round % 2 == 0 ? "one" : "two");
            for (char filler = 'a'; filler < 'g'; filler++) asm.utf(String.valueOf(filler).repeat(60_000));
            return asm;
        };
        byte[][] files = {large.apply(0).toBytes(), large.apply(1).toBytes()};
        Class<?> type = new Space(made()).loadClass("Made");
        IntSupplier made = (IntSupplier) type.getConstructor().newInstance();
        int sum = 0;
        for (int round = 0; round < 100; round++) {
            redefine(type, files[round % 2]);
            sum += made.getAsInt();
        }
        System.out.println(sum);
    }

    public static void main(String[] args) throws Throwable {
        hotLoop();
        everyWayIn();
        runningFrames();
        refusals();
        oldEditionsGo();
        // The loaders go, with all the editions of their classes.
        System.gc();
        System.out.println(Subject.around(System::gc));
    }
}
