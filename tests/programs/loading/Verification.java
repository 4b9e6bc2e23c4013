// Bad class files are rejected with the right error: file format, class metadata, bytecode and symbolic references.
import static library.Asm.*;

import java.io.*;
import java.lang.reflect.*;
import java.util.*;
import library.*;
import java.util.function.*;

public class Verification {
    static final String OBJECT = "java/lang/Object";
    static Asm running(String code) { return new Asm("T").method(PUBLIC | STATIC, "run", "()I", code); }
    static Asm good() { return running("bipush 42, ireturn"); }
    static void file(String label, UnaryOperator<byte[]> damage) {
        Space space = new Space();
        space.files.put("T", damage.apply(good().toBytes()));
        show(label, () -> space.call("T", "run"));
    }
    static byte[] set(byte[] b, int at, int value) { b[at] = (byte) value; return b; }
    static void link(String label, Asm... classes) { show(label, () -> Class.forName("T", true, new Space(classes)).getName()); }
    static void code(String label, String code) { show(label, () -> new Space(running(code), new Asm(0, "p/Hidden", OBJECT)).call("T", "run")); }
    static void old(String label, Asm subject) {
        show(label, () -> {
            try {
                return new Space(subject.version(47)).call("T", "run");
            } catch (LinkageError | InvocationTargetException e) {
                return "refused";
            }
        });
    }

    public static void main(String[] args) {
        file("intact", b -> b);
        file("magic", b -> set(b, 1, 0xFF));
        file("future version", b -> set(b, 7, 200));
        file("ancient version", b -> set(b, 7, 44));
        file("minor version", b -> set(b, 5, 1));
        file("unknown constant tag", b -> set(b, 10, 2));
        file("pool count zero", b -> set(b, 9, 0));
        file("illegal UTF-8 byte", b -> set(b, 13, 0xFF));
        file("zero byte in UTF-8", b -> set(b, 13, 0));
        file("truncated", b -> Arrays.copyOf(b, b.length - 1));
        file("trailing byte", b -> Arrays.copyOf(b, b.length + 1));
        Asm dangling = good(), mistyped = good();
        dangling.constant(new Asm.Buf().u1(7).u2(999));
        mistyped.constant(new Asm.Buf().u1(8).u2(mistyped.type("T")));
        link("index outside the pool", dangling);
        link("index of the wrong kind", mistyped);
        link("unknown attribute is ignored", good().attribute("Custom", new Asm.Buf().u4(7)));

        link("no superclass", new Asm(PUBLIC, "T", null));
        link("final superclass", new Asm(PUBLIC, "T", "java/lang/String"));
        link("interface as superclass", new Asm(PUBLIC, "T", "java/lang/Runnable"));
        link("class as interface", new Asm(PUBLIC, "T", OBJECT, "java/lang/Thread"));
        link("missing superclass", new Asm(PUBLIC, "T", "Absent"));
        link("circular", new Asm(PUBLIC, "T", "U"), new Asm(PUBLIC, "U", "T"));
        link("inaccessible superclass", new Asm(PUBLIC, "T", "p/Hidden"), new Asm(0, "p/Hidden", OBJECT));
        link("final method overridden", good().method(PUBLIC, "notify", "()V", "return"));
        link("abstract and final", new Asm(ABSTRACT | FINAL, "T", OBJECT));
        link("duplicate field", good().field(0, "f", "I").field(0, "f", "I"));
        link("public and private", good().field(PUBLIC | PRIVATE, "f", "I"));
        link("bad descriptor", good().field(0, "f", "V"));
        link("method without code", good().method(PUBLIC, "m", "()V", null));
        link("unimplemented method is accepted", new Asm(PUBLIC, "T", OBJECT, "java/lang/Runnable"));

        code("int stored as long", "iconst_1, lstore_0, iconst_0, ireturn");
        code("half of a long", "lconst_1, lstore_0, iload_1, ireturn");
        code("unset local", "iload_3, ireturn");
        code("stack underflow", "iconst_1, iadd, ireturn");
        code("stack overflow", "limits 1 0, iconst_1, iconst_1, iadd, ireturn");
        code("local out of range", "limits 1 1, iconst_1, istore_1, iconst_1, ireturn");
        code("wrong return", "fconst_1, freturn");
        code("falls off the end", "iconst_1, pop");
        code("jump outside", "raw 167 0 99");
        code("jump into an instruction", "raw 167 0 4, frame /, sipush 1, ireturn");
        code("illegal opcode", "raw 240, iconst_1, ireturn");
        code("missing frame", "iconst_0, ifeq end, end:, iconst_1, ireturn");
        code("correct frame", "iconst_0, ifeq end, end:, frame /, iconst_1, ireturn");
        code("wrong frame", "iconst_0, istore_0, goto end, end:, frame F /, iconst_1, ireturn");
        code("subclass as superclass", "ldc 'abc, invokevirtual java/lang/Object.hashCode:()I, ireturn");
        code("superclass as subclass", "ldc 'abc, checkcast java/lang/Object, invokevirtual java/lang/String.length:()I, ireturn");
        code("unconstructed object", "new java/lang/Object, invokevirtual java/lang/Object.hashCode:()I, ireturn");
        code("throwing a string", "ldc 'abc, athrow");
        code("wrong array type", "iconst_1, newarray 8, iconst_0, iaload, ireturn");
        link("constructor skips super", good().method(PUBLIC, "<init>", "()V", "return"));
        link("uncalled method is verified too", good().method(PRIVATE, "m", "()V", "pop, return"));
        String construct = "invokespecial java/lang/Object.<init>:()V, ";
        code("unconstructed object in a loop", "new java/lang/Object, top:, frame / new@0, iconst_0, ifne top," + construct + "iconst_1, ireturn");
        code("object from the last time round", "top:, frame new@0 /, new java/lang/Object, astore_0, goto top");
        String cloning = "iconst_1, newarray 10, invokevirtual %s.clone:()Ljava/lang/Object;, pop, iconst_1, ireturn";
        for (String named : List.of("[I", OBJECT)) {
            Asm caller = new Asm(INTERFACE, "T", OBJECT).method(PUBLIC | STATIC, "run", "()I", cloning.formatted(named));
            show("interface calls clone of " + named, () -> new Space(caller).call("T", "run"));
        }

        // Before Java 1.4 a character could take more bytes than it needs, and a name so spelt is another name.
        String longI = "\u00c1\u00a9", longLess = "\u00e0\u0080\u00bc";
        old("overlong literal", running("ldc '" + longI + ", iconst_0, invokevirtual java/lang/String.charAt:(I)C, ireturn"));
        old("overlong name", running("invokestatic T." + longI + ":()I, ireturn")
                .method(STATIC, "i", "()I", "iconst_1, ireturn").method(STATIC, longI, "()I", "iconst_2, ireturn"));
        old("overlong call of a constructor", running("ldc 'abc, invokevirtual java/lang/String." + longLess + "init>:()V, iconst_1, ireturn"));
        old("overlong constructor", running("new T, invokespecial T.<init>:()V, iconst_1, ireturn").method(PUBLIC, longLess + "init>", "()V", "return"));
        Asm codeless = new Asm("T");
        codeless.known.put("\1\0\4Code", codeless.utf("\u00c1\u0083ode"));
        old("overlong Code attribute", codeless.method(PUBLIC | STATIC, "run", "()I", "iconst_1, ireturn"));

        code("missing class", "new Absent, pop, iconst_1, ireturn");
        code("missing class never reached", "iconst_1, ifne end, new Absent, pop, end:, frame /, iconst_2, ireturn");
        code("inaccessible class", "ldc p/Hidden, pop, iconst_1, ireturn");
        code("missing field", "getstatic T.absent:I, ireturn");
        code("missing method", "invokestatic T.absent:()I, ireturn");
        code("private field", "ldc 'abc, getfield java/lang/String.hash:I, ireturn");
    }

    interface Action { Object run() throws Throwable; }

    /** Prints the action's result, or the class of what it threw. */
    static void show(String label, Action action) {
        String result;
        try {
            result = String.valueOf(action.run());
        } catch (Throwable t) {
            while (t instanceof InvocationTargetException) t = t.getCause();
            result = "threw " + t.getClass().getName();
        }
        System.out.println(label + ": " + result);
    }
}
