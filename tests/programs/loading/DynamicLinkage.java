// Dynamic constants, call sites and method handle constants that javac never writes, linking and failing to.
import static library.Asm.*;
import static library.Show.*;

import java.lang.invoke.*;
import java.lang.reflect.InvocationTargetException;
import java.util.*;
import library.*;

public class DynamicLinkage {
    static final String HEAD = "(Ljava/lang/invoke/MethodHandles$Lookup;Ljava/lang/String;Ljava/lang/Object;[Ljava/lang/Object;)";
    static int calls;
    public int field = 3;
    public static final Integer FIXED = 4;

    public static Object bootstrap(MethodHandles.Lookup caller, String name, Object type, Object... arguments) throws Throwable {
        calls++;
        return switch (name) {
            case "nothing" -> null;
            case "seven" -> 7;
            case "checked" -> throw new java.io.IOException("checked");
            case "error" -> throw new AssertionError("error " + calls);
            case "linkage" -> throw new NoSuchFieldError("linkage " + calls);
            case "site" -> new ConstantCallSite(MethodHandles.constant(Object.class, "site " + calls));
            case "unset" -> new MutableCallSite((MethodType) type);
            default -> Arrays.toString(arguments);
        };
    }

    /** A class under construction, with its bootstrap methods. */
    static class Subject {
        final Asm asm = new Asm("Subject");
        final Buf rows = new Buf();

        int handle(int kind, int tag, String member) { return asm.constant(new Buf().u1(15).u1(kind).u2(asm.member(tag, member))); }
        int type(String descriptor) { return asm.constant(new Buf().u1(16).u2(asm.utf(descriptor))); }
        int bootstrap() { return handle(6, 10, "DynamicLinkage.bootstrap:" + HEAD + "Ljava/lang/Object;"); }

        int dynamic(int bootstrap, String name, String descriptor, int... arguments) {
            rows.item().u2(bootstrap).u2(arguments.length);
            for (int argument : arguments) rows.u2(argument);
            int tag = descriptor.startsWith("(") ? 18 : 17;
            return asm.constant(new Buf().u1(tag).u2(rows.items - 1).u2(asm.nameAndType(name, descriptor)));
        }

        /** Runs the code twice, since a second attempt must repeat the first's value or its linkage error. */
        void run(String label, String result, String code) {
            asm.method(PUBLIC | STATIC, "run", "()" + result, code).attribute("BootstrapMethods", new Buf().table(rows));
            asm.method(PUBLIC | STATIC | 0x80, "bootstrap", HEAD + "V", "return");
            ClassLoader loader = new Space(asm);
            calls = 0;
            for (int attempt = 0; attempt < 2; attempt++) {
                show(label, () -> {
                    try {
                        return loader.loadClass("Subject").getMethod("run").invoke(null);
                    } catch (InvocationTargetException e) {
                        throw e.getCause();
                    }
                });
            }
            System.out.println("  bootstrap calls: " + calls);
        }

        void load(String label, int entry) { run(label, "Ljava/lang/Object;", "ldc_w #" + entry + ", areturn"); }
    }

    public static void main(String[] args) {
        for (String name : List.of("nothing", "seven", "checked", "error", "linkage", "site", "unset")) {
            Subject s = new Subject();
            s.run("site " + name, "Ljava/lang/Object;", "invokedynamic #" + s.dynamic(s.bootstrap(), name, "()Ljava/lang/Object;") + ", areturn");
        }
        for (String name : List.of("nothing", "seven", "checked", "error", "linkage")) {
            Subject s = new Subject();
            s.load("constant " + name, s.dynamic(s.bootstrap(), name, "Ljava/lang/Object;"));
        }
        for (String type : List.of("Z", "B", "C", "I", "J", "D", "Ljava/lang/String;", "LAbsent;")) {
            Subject s = new Subject();
            int wide = "JD".indexOf(type);
            String exit = type.length() > 1 ? "areturn" : List.of("ireturn", "lreturn", "dreturn").get(wide + 1);
            s.run("seven as " + type, type.length() > 1 ? "Ljava/lang/Object;" : type,
                    (wide < 0 ? "ldc_w #" : "ldc2_w #") + s.dynamic(s.bootstrap(), "seven", type) + "," + exit);
        }
        Subject s = new Subject();
        s.load("arguments", s.dynamic(s.bootstrap(), "list", "Ljava/lang/Object;", s.asm.literal("5"), s.asm.literal("'text"), s.asm.type("[[I"),
                s.type("(J)V"), s.dynamic(s.bootstrap(), "nothing", "Ljava/lang/String;"), s.dynamic(s.bootstrap(), "seven", "S")));
        s = new Subject();
        s.load("failing argument", s.dynamic(s.bootstrap(), "list", "Ljava/lang/Object;", s.asm.type("Absent")));
        s = new Subject();
        int bootstrap = s.bootstrap();
        s.asm.nameAndType("list", "Ljava/lang/Object;");
        s.load("its own argument", s.dynamic(bootstrap, "list", "Ljava/lang/Object;", s.asm.pool.items + 1));
        s = new Subject();
        s.load("missing bootstrap", s.dynamic(s.handle(6, 10, "DynamicLinkage.absent:()V"), "x", "Ljava/lang/Object;"));
        s = new Subject();
        s.load("void bootstrap", s.dynamic(s.handle(6, 10, "Subject.bootstrap:" + HEAD + "V"), "x", "Ljava/lang/Object;"));
        s = new Subject();
        s.run("site of another type", "I", "invokedynamic #" + s.dynamic(s.bootstrap(), "site", "()I") + ", ireturn");
        for (String descriptor : List.of("(LAbsent;)V", "()[LDynamicLinkage$Subject;", "(Ljdk/internal/misc/VM;)V")) {
            s = new Subject();
            s.load("type " + descriptor, s.type(descriptor));
        }
        for (String handle : List.of("1 9 DynamicLinkage.field:I", "2 9 DynamicLinkage.field:I", "1 9 DynamicLinkage.field:J",
                "2 9 DynamicLinkage.calls:I", "4 9 DynamicLinkage.FIXED:Ljava/lang/Integer;", "5 10 [I.clone:()Ljava/lang/Object;",
                "5 10 java/lang/Object.clone:()Ljava/lang/Object;", "5 10 java/lang/Math.random:()D", "6 10 java/lang/String.length:()I",
                "5 10 java/util/List.size:()I", "9 11 java/util/ArrayList.size:()I", "9 11 java/util/List.toString:()Ljava/lang/String;",
                "6 10 java/util/List.of:()Ljava/util/List;", "6 11 java/util/List.of:()Ljava/util/List;", "7 10 java/lang/String.length:()I",
                "7 10 java/lang/Object.hashCode:()I", "8 10 java/lang/Math.<init>:()V", "8 10 java/lang/Number.<init>:()V",
                "8 10 java/lang/Integer.<init>:()V", "5 10 java/lang/invoke/MethodHandle.invoke:(IJ)Z",
                "5 10 java/lang/invoke/VarHandle.get:(I)Z")) {
            String[] parts = handle.split(" ");
            s = new Subject();
            s.load(handle, s.handle(Integer.parseInt(parts[0]), Integer.parseInt(parts[1]), parts[2]));
        }
    }
}
