// Classes at the limits of the class file format, and deep hierarchies.
import static library.Asm.*;
import static library.Show.*;

import java.lang.reflect.InvocationTargetException;
import library.*;

public class Limits {
    static final int MOST_SUPERTYPES = 4096, MEMBERS = 3000, LISTED = 300;

    static Object run(Asm... classes) throws Throwable {
        try {
            return new Space(classes).call("Subject", "run");
        } catch (InvocationTargetException e) {
            throw e.getCause();
        }
    }

    static Asm subject(String code) { return new Asm("Subject").method(PUBLIC | STATIC, "run", "()I", code); }

    /** Loads each class before its subclass, so that no loader has to recurse. Gives how many loaded. */
    static int loadChain(Space space, int length, boolean ofInterfaces) throws ClassNotFoundException {
        for (int i = 0; i < length; i++) {
            String[] above = i == 0 ? new String[0] : new String[] {"C" + (i - 1)};
            Asm link = ofInterfaces ? new Asm(INTERFACE, "C" + i, "java/lang/Object", above) : new Asm(PUBLIC, "C" + i, i == 0 ? "java/lang/Object" : above[0]);
            if (!ofInterfaces) link.constructor().field(PUBLIC, "f" + i, "I");
            space.add(i % 100 == 0 ? link.method(PUBLIC, "level", "()I", "sipush " + i + ", ireturn") : link);
            try {
                space.loadClass("C" + i);
            } catch (LinkageError e) {
                if (!e.getMessage().contains("more than " + MOST_SUPERTYPES + " supertypes")) throw e;
                return i;
            }
        }
        return length;
    }

    /** Each calls the next twice, so that inlining them doubles the code at every level. */
    static Asm nestedSubroutines(int levels, String innermost) {
        StringBuilder code = new StringBuilder("limits 1 40, iconst_0, istore_0, jsr s1, iload_0, ireturn");
        for (int i = 1; i <= levels; i++) {
            code.append(", s" + i + ":, astore " + i + (i < levels ? (", jsr s" + (i + 1)).repeat(2) : ", " + innermost) + ", ret " + i);
        }
        return subject(code.toString()).version(49);
    }

    /** The nth block is covered by n handlers. */
    static Asm overlappingHandlers(int count) {
        StringBuilder code = new StringBuilder();
        for (int i = 0; i < count; i++) code.append("b" + i + ":, nop, catch b" + i + " end end java/lang/Error,");
        return subject(code + "aconst_null, end:, pop, iconst_1, ireturn").version(49);
    }

    static Asm listing(String attribute) {
        Asm owner = new Asm("Owner");
        Buf members = new Buf();
        for (int i = 0; i < LISTED; i++) members.item().u2(owner.type("Member" + i));
        return owner.attribute(attribute, new Buf().table(members));
    }

    static void requireRefusal(Asm subject, Class<?> error) {
        try {
            run(subject);
        } catch (Throwable thrown) {
            if (error.isInstance(thrown) && thrown.getMessage().contains("too large")) return;
            throw new AssertionError(thrown);
        }
        throw new AssertionError("accepted a method past the limit");
    }

    public static void main(String[] args) {
        for (int over = 0; over <= 1; over++) {
            int extra = over;
            showKind("longest method +" + over, () -> run(subject("raw" + " 0".repeat(65533 + extra) + ", iconst_1, ireturn")));
            String descriptor = "(" + "I".repeat(255 + over) + ")I";
            showKind("most parameters +" + over, () -> run(subject("limits 300 0," + "iconst_2,".repeat(255) + "invokestatic Subject.last:" + descriptor + ", ireturn")
                    .method(STATIC, "last", descriptor, "limits 1 300, iload 254, ireturn")));
            showKind("most dimensions +" + over, () -> run(subject("iconst_3, anewarray " + "[".repeat(254 + extra) + "I, arraylength, ireturn")));
        }
        showKind("most locals", () -> run(subject("limits 1 65535, iconst_4, wide istore 65534, wide iload 65534, ireturn")));
        showKind("largest pool and name", () -> {
            Asm full = subject("iconst_5, ireturn").field(STATIC, "n".repeat(65535), "I");
            full.toBytes();
            while (full.pool.items < 65534) full.pool.item().u1(3).u4(0);
            return run(full);
        });
        showKind("many members", () -> {
            Asm base = new Asm("Base").constructor(), heir = new Asm(PUBLIC, "Subject", "Base").constructor();
            StringBuilder code = new StringBuilder("new Subject, dup, invokespecial Subject.<init>:()V, astore_0, iconst_0,");
            for (int i = 0; i < MEMBERS; i++) {
                base.field(PUBLIC, "f" + i, "I").method(PUBLIC, "m" + i, "()I", "iconst_1, ireturn");
                if (i % 2 == 0) heir.method(PUBLIC, "m" + i, "()I", "aload_0, getfield Base.f" + i + ":I, ireturn");
                code.append("aload_0, invokevirtual Base.m" + i + ":()I, iadd,");
            }
            return run(base, heir.method(PUBLIC | STATIC, "run", "()I", code + "ireturn"));
        });
        for (String rival : new String[] {"other", "m7"}) {
            showKind("many interfaces and " + rival, () -> {
                Space space = new Space(subject("new All, dup, invokespecial All.<init>:()V, dup, invokevirtual All.m7:()I, swap, invokeinterface I8.m8:()I 1, iadd, ireturn"));
                String[] names = new String[LISTED];
                for (int i = 0; i < LISTED; i++) {
                    // The last two declare a method of an earlier one, but only I8's is overridden.
                    Asm face = new Asm(INTERFACE, names[i] = "I" + i, "java/lang/Object", i == LISTED - 1 ? new String[] {"I8"} : new String[0]);
                    space.add(face.method(PUBLIC, i == LISTED - 1 ? "m8" : i == LISTED - 2 ? rival : "m" + i, "()I", "sipush " + i + ", ireturn"));
                }
                space.add(new Asm(PUBLIC, "All", "java/lang/Object", names).constructor());
                try {
                    return space.call("Subject", "run");
                } catch (InvocationTargetException e) {
                    return e.getCause() instanceof IncompatibleClassChangeError;
                }
            });
        }
        for (String name : new String[] {"Member7", "Stranger"}) {
            showKind(name + " of a large nest", () -> {
                Asm member = new Asm(name);
                member.attribute("NestHost", new Buf().u2(member.type("Owner")));
                return new Space(listing("NestMembers"), member).loadClass(name).getNestHost();
            });
            showKind(name + " of a large sealed class", () -> new Space(listing("PermittedSubclasses"), new Asm(PUBLIC, name, "Owner")).loadClass(name));
        }
        for (boolean ofInterfaces : new boolean[] {false, true}) {
            showKind(ofInterfaces ? "deep interfaces" : "deep classes", () -> {
                Space space = new Space();
                loadChain(space, 500, ofInterfaces);
                space.add((ofInterfaces ? new Asm(PUBLIC, "Leaf", "java/lang/Object", "C499") : new Asm(PUBLIC, "Leaf", "C499")).constructor());
                Object leaf = space.loadClass("Leaf").getConstructor().newInstance();
                return space.loadClass("C0").getMethod("level").invoke(leaf) + " " + space.loadClass("C250").isInstance(leaf);
            });
        }
        showKind("nested subroutines", () -> run(nestedSubroutines(10, "iinc 0 1")));
        String call = "invokestatic java/lang/Thread.onSpinWait:()V,", deepStack = "iconst_1, dup," + "dup2,".repeat(32765) + "dup,";
        showKind("most calls", () -> run(nestedSubroutines(10, call.repeat(127) + "iinc 0 1")));
        showKind("deepest stack", () -> run(subject("limits 65535 0," + deepStack + "ireturn")));
        showKind("overlapping handlers", () -> run(overlappingHandlers(1000)));

        // HotSpot has none of the limits below.
        boolean isLimited = System.getProperty("java.vm.name").contains("Bromo");
        if (isLimited) {
            requireRefusal(nestedSubroutines(20, "iinc 0 1"), InternalError.class);
            requireRefusal(nestedSubroutines(10, call.repeat(128) + "nop"), InternalError.class);
            requireRefusal(subject("limits 65535 1, iconst_0, istore_0," + deepStack + "dup, dup, ireturn"), InternalError.class);
            requireRefusal(overlappingHandlers(2000), InternalError.class);
            requireRefusal(subject("limits 1 65535, iconst_0, wide istore 65534," + "raw 167 0 3,".repeat(600) + "iconst_0, ireturn").version(49), VerifyError.class);
        }
        int expected = isLimited ? MOST_SUPERTYPES : MOST_SUPERTYPES + 1;
        showKind("most supertypes", () -> loadChain(new Space(), MOST_SUPERTYPES + 1, false) == expected);
    }
}
