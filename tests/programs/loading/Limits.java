// Classes at the limits of the class file format, and deep hierarchies.
import static library.Asm.*;
import static library.Show.*;

import java.lang.reflect.InvocationTargetException;
import library.*;

public class Limits {
    static final int MOST_SUPERTYPES = 4096, MEMBERS = 3000;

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
        for (boolean ofInterfaces : new boolean[] {false, true}) {
            showKind(ofInterfaces ? "deep interfaces" : "deep classes", () -> {
                Space space = new Space();
                loadChain(space, 500, ofInterfaces);
                space.add((ofInterfaces ? new Asm(PUBLIC, "Leaf", "java/lang/Object", "C499") : new Asm(PUBLIC, "Leaf", "C499")).constructor());
                Object leaf = space.loadClass("Leaf").getConstructor().newInstance();
                return space.loadClass("C0").getMethod("level").invoke(leaf) + " " + space.loadClass("C250").isInstance(leaf);
            });
        }
        // HotSpot states no limit.
        int expected = System.getProperty("java.vm.name").contains("Bromo") ? MOST_SUPERTYPES : MOST_SUPERTYPES + 1;
        showKind("most supertypes", () -> loadChain(new Space(), MOST_SUPERTYPES + 1, false) == expected);
    }
}
