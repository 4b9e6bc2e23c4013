// Writes the classes that Load runs. Each argument is a jar to make, named LOAD-SIZE.jar.
import static library.Asm.*;

import java.io.*;
import java.util.*;
import java.util.function.IntFunction;
import java.util.stream.*;
import java.util.zip.*;
import library.Asm;

public class Generate {
    static final String OBJECT = "java/lang/Object";
    /** So many steps of a few bytes fit one method. */
    static final int STEPS = 1000;
    static final List<Asm> classes = new ArrayList<>();

    static Asm add(Asm made) {
        classes.add(made);
        return made;
    }

    static String join(int from, int to, IntFunction<String> step) {
        return IntStream.range(from, to).mapToObj(i -> step.apply(i) + ",").collect(Collectors.joining());
    }

    static String create(String name) { return "new " + name + ", dup, invokespecial " + name + ".<init>:()V"; }

    /** Makes the classes Part0, Part1 and so on, which Load runs. Each step pushes an int; the subject is local 0. */
    static void parts(int count, String subject, IntFunction<String> step) {
        for (int from = 0; from < count; from += STEPS) {
            String steps = join(from, Math.min(from + STEPS, count), i -> step.apply(i) + ", iadd");
            part(from / STEPS, subject + ", astore_0, iconst_0," + steps + "ireturn");
        }
    }

    static Asm part(int number, String code) {
        Asm part = new Asm(PUBLIC, "Part" + number, OBJECT, "java/util/function/IntSupplier").constructor();
        return add(part.method(PUBLIC, "getAsInt", "()I", code));
    }

    static Asm small(String name, String parent, String method) {
        return add(new Asm(PUBLIC, name, parent).constructor().field(PUBLIC, "f", "I"))
                .method(PUBLIC, method, "()I", "aload_0, getfield " + name + ".f:I, ireturn");
    }

    static void classes(int size) {
        for (int i = 0; i < size; i++) small("p" + i / 50 + "/C" + i, OBJECT, "m");
        parts(size, "aconst_null", i -> create("p" + i / 50 + "/C" + i) + ", invokevirtual p" + i / 50 + "/C" + i + ".m:()I");
    }

    static void nested(int size) {
        Buf members = new Buf();
        Asm host = add(new Asm("Host")).method(PRIVATE | STATIC, "secret", "()I", "iconst_1, ireturn");
        for (int i = 0; i < size; i++) {
            members.item().u2(host.type("Host$" + i));
            Asm member = add(new Asm("Host$" + i)).method(STATIC, "m", "()I", "invokestatic Host.secret:()I, ireturn");
            member.attribute("NestHost", new Buf().u2(member.type("Host")));
        }
        host.attribute("NestMembers", new Buf().table(members));
        parts(size, "aconst_null", i -> "invokestatic Host$" + i + ".m:()I");
    }

    static void fields(int size) {
        Asm wide = add(new Asm("Wide").constructor());
        for (int i = 0; i < size; i++) wide.field(PUBLIC, "f" + i, "I");
        parts(size, create("Wide"), i -> "aload_0, getfield Wide.f" + i + ":I");
    }

    /** An interface, a class that implements it, and a subclass that overrides every method. */
    static void methods(int size) {
        Asm face = add(new Asm(INTERFACE, "Face", OBJECT));
        Asm base = add(new Asm(PUBLIC, "Base", OBJECT, "Face").constructor()), heir = add(new Asm(PUBLIC, "Heir", "Base").constructor());
        for (int i = 0; i < size; i++) {
            face.method(PUBLIC | ABSTRACT, "m" + i, "()I", null);
            for (Asm owner : List.of(base, heir)) owner.method(PUBLIC, "m" + i, "()I", "iconst_1, ireturn");
        }
        parts(size, create("Heir"), i -> "aload_0, invokevirtual Base.m" + i + ":()I");
    }

    static void interfaces(int size) {
        String[] names = IntStream.range(0, size).mapToObj(i -> "I" + i).toArray(String[]::new);
        for (String name : names) {
            add(new Asm(INTERFACE, name, OBJECT)).method(PUBLIC, "m" + name, "()I", "iconst_1, ireturn");
        }
        add(new Asm(PUBLIC, "All", OBJECT, names).constructor());
        parts(size, create("All"), i -> "aload_0, invokeinterface I" + i + ".mI" + i + ":()I 1");
    }

    static void depth(int size) {
        for (int i = 0; i < size; i++) small("C" + i, i == 0 ? OBJECT : "C" + (i - 1), "m" + i);
        parts(size, "aconst_null", i -> create("C" + i) + ", invokevirtual C" + i + ".m" + i + ":()I");
    }

    static void calls(int size) {
        small("Callee", OBJECT, "m");
        parts(size, create("Callee"), i -> "aload_0, invokevirtual Callee.m:()I");
    }

    /** All in one class, each with its own body and its own entry in BootstrapMethods. */
    static void lambdas(int size) {
        Asm owner = add(new Asm("Lambdas"));
        String invoke = "Ljava/lang/invoke/", type = invoke + "MethodType;";
        int factory = owner.member(10, "java/lang/invoke/LambdaMetafactory.metafactory:(" + invoke + "MethodHandles$Lookup;Ljava/lang/String;"
                + type + type + invoke + "MethodHandle;" + type + ")" + invoke + "CallSite;");
        IntFunction<Integer> handle = member -> owner.constant(new Buf().u1(15).u1(6).u2(member));
        int signature = owner.constant(new Buf().u1(16).u2(owner.utf("()I")));
        Buf specifiers = new Buf();
        for (int i = 0; i < size; i++) {
            int body = handle.apply(owner.member(10, "Lambdas.body" + i + ":()I"));
            specifiers.item().u2(handle.apply(factory)).u2(3).u2(signature).u2(body).u2(signature);
            int site = owner.constant(new Buf().u1(18).u2(i).u2(owner.nameAndType("getAsInt", "()Ljava/util/function/IntSupplier;")));
            owner.method(PRIVATE | STATIC, "body" + i, "()I", "iconst_1, ireturn");
            owner.method(STATIC, "m" + i, "()I", "invokedynamic #" + site + ", invokeinterface java/util/function/IntSupplier.getAsInt:()I 1, ireturn");
        }
        owner.attribute("BootstrapMethods", new Buf().table(specifiers));
        parts(size, "aconst_null", i -> "invokestatic Lambdas.m" + i + ":()I");
    }

    /** Branches that go both ways, array accesses and calls, in steps of 30 bytes. */
    static String longCode(int bytes) {
        return "getstatic Load.cells:[I, astore_0, invokestatic Load.next:()I, istore_1," + join(0, bytes / 30, i ->
                "iload_1, sipush " + (1 << i % 15) + ", iand, ifeq skip" + i + ", aload_0, bipush " + i % 64 + ", dup2, iaload, iload_1, iadd, iastore,"
                + "iinc 1 1, skip" + i + ":, frame [I I /, iload_1, sipush " + i + ", invokestatic Load.mix:(II)I, istore_1, nop, nop, nop") + "iload_1, ireturn";
    }

    static void compiled(int size) {
        for (int i = 0; i < size; i++) part(i, longCode(60));
    }

    static void bytes(int size) { part(0, longCode(size)); }

    public static void main(String[] jars) throws Exception {
        for (String jar : jars) {
            String[] words = new File(jar).getName().split("[-.]");
            classes.clear();
            for (var load : Generate.class.getDeclaredMethods()) {
                if (load.getName().equals(words[0])) load.invoke(null, Integer.parseInt(words[1]));
            }
            try (var out = new ZipOutputStream(new BufferedOutputStream(new FileOutputStream(jar)))) {
                out.setLevel(Deflater.BEST_SPEED);
                for (Asm made : classes) {
                    out.putNextEntry(new ZipEntry(made.name + ".class"));
                    out.write(made.toBytes());
                }
            }
        }
    }
}
