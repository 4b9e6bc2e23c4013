// Field and method resolution, method selection, and the linkage errors raised when classes do not fit together.
import static library.Asm.*;

import java.io.*;
import java.lang.reflect.*;
import java.util.*;
import library.*;

public class Resolution {
    static final String OBJECT = "java/lang/Object";
    static Asm answer(Asm c, int flags, String name, int value) { return c.method(flags, name, "()I", "bipush " + value + ", ireturn"); }
    static Asm face(String name, String... parents) { return new Asm(INTERFACE, name, OBJECT, parents); }
    static Asm type(String name, String parent, String... faces) { return new Asm(PUBLIC, name, parent, faces).constructor(); }
    static String make(String name) { return "new " + name + ", dup, invokespecial " + name + ".<init>:()V, "; }

    static void check(String label, String code) {
        Asm base = type("Base", OBJECT).field(PUBLIC | STATIC, "shared", "I", "1").field(PUBLIC | STATIC, "inherited", "I", "2")
                .field(PRIVATE | STATIC, "secret", "I").field(PUBLIC | STATIC | FINAL, "fixed", "I", "3").field(PUBLIC, "plain", "I")
                .field(PUBLIC | STATIC, "shared", "Ljava/lang/String;", "'seven77")
                .method(PUBLIC, "virtual", "()J", "lconst_1, lreturn").method(PUBLIC | NATIVE, "unbound", "()I", null);
        answer(answer(answer(answer(base, PUBLIC, "virtual", 10), PUBLIC | STATIC, "fixed", 11), PRIVATE, "secret", 12), PUBLIC, "m", 13);
        Space space = new Space(base,
                face("Constants").field(PUBLIC | STATIC | FINAL, "shared", "I", "4"),
                answer(type("Sub", "Base", "Constants", "One"), PUBLIC, "virtual", 20),
                answer(answer(face("One"), PUBLIC, "m", 31), PUBLIC | STATIC, "util", 30), answer(face("Two"), PUBLIC, "m", 32),
                answer(face("Refined", "One"), PUBLIC, "m", 33), face("Bare").method(PUBLIC | ABSTRACT, "m", "()I", null),
                face("Withdrawn", "One").method(PUBLIC | ABSTRACT, "m", "()I", null),
                type("Clash", OBJECT, "One", "Two"), type("Diamond", OBJECT, "One", "Refined"), type("Lazy", OBJECT, "Bare"),
                type("Mixed", OBJECT, "Bare", "One"), type("Emptied", OBJECT, "Withdrawn"), answer(type("Shy", OBJECT, "Bare"), 0, "m", 40),
                new Asm(PUBLIC | ABSTRACT, "Shape", "Base").constructor().method(PUBLIC | ABSTRACT, "virtual", "()I", null), type("Blob", "Shape"),
                answer(type("p/Guarded", OBJECT), PROTECTED | STATIC, "m", 50),
                answer(type("p/Local", OBJECT), 0, "m", 60).method(PUBLIC, "call", "()I", "aload_0, invokevirtual p/Local.m:()I, ireturn"),
                answer(type("p/Near", "p/Local"), PUBLIC, "m", 61), answer(type("q/Far", "p/Local"), PUBLIC, "m", 62),
                new Asm("T").method(PUBLIC | STATIC, "run", "()I", code + ", ireturn"));
        show(label, () -> space.call("T", "run"));
        show("  again", () -> space.call("T", "run"));
    }

    public static void main(String[] args) {
        check("own field", "getstatic Base.shared:I");
        check("interface field before superclass field", "getstatic Sub.shared:I");
        check("superclass field", "getstatic Sub.inherited:I");
        check("field chosen by descriptor", "getstatic Sub.shared:Ljava/lang/String;, invokevirtual java/lang/String.length:()I");
        check("no field of that type", "getstatic Sub.inherited:S");
        check("private field", "getstatic Sub.secret:I");
        check("final field written", "iconst_0, putstatic Base.fixed:I, iconst_0");
        check("instance field as static", "getstatic Base.plain:I");
        check("static field as instance", make("Base") + "getfield Base.shared:I");
        check("linkage before null check", "aconst_null, getfield Base.absent:I");
        check("override", make("Sub") + "invokevirtual Base.virtual:()I");
        check("method chosen by return type", make("Sub") + "invokevirtual Sub.virtual:()J, l2i");
        check("no method of that type", make("Sub") + "invokevirtual Sub.virtual:()S");
        check("inherited static method", "invokestatic Sub.fixed:()I");
        check("private method", make("Base") + "invokevirtual Base.secret:()I");
        check("protected method", "invokestatic p/Guarded.m:()I");
        check("instance method as static", "invokestatic Base.virtual:()I");
        check("static method as instance", make("Base") + "invokevirtual Base.fixed:()I");
        check("interface as class", make("Sub") + "invokevirtual One.m:()I");
        check("class as interface", make("Sub") + "invokeinterface Base.m:()I 1");
        check("interface static method", "invokestatic One.util:()I interface");
        check("interface statics are not inherited", "invokestatic Sub.util:()I");
        check("receiver lacks the interface", make("Base") + "invokeinterface One.m:()I 1");
        check("superclass method before default", make("Sub") + "invokeinterface One.m:()I 1");
        check("most specific default", make("Diamond") + "invokeinterface One.m:()I 1");
        check("default beside abstract", make("Mixed") + "invokeinterface Bare.m:()I 1");
        check("conflicting defaults", make("Clash") + "invokevirtual Clash.m:()I");
        check("unimplemented", make("Lazy") + "invokeinterface Bare.m:()I 1");
        check("default made abstract", make("Emptied") + "invokeinterface One.m:()I 1");
        check("method made abstract", make("Blob") + "invokevirtual Base.virtual:()I");
        check("implementation not public", make("Shy") + "invokeinterface Bare.m:()I 1");
        check("package method overridden inside", make("p/Near") + "invokevirtual p/Local.call:()I");
        check("package method not overridden outside", make("q/Far") + "invokevirtual p/Local.call:()I");
        check("abstract class instantiated", make("Shape") + "pop, iconst_0");
        check("interface instantiated", "new One, pop, iconst_0");
        check("native method without code", make("Base") + "invokevirtual Base.unbound:()I");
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
