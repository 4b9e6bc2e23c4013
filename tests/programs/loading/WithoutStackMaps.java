// -noverify is for classes from tools that leave stack maps out or get them wrong.
// flags: -noverify
import static library.Asm.*;
import static library.Show.*;

import library.*;

public class WithoutStackMaps {
    public static void main(String[] args) {
        Asm named = new Asm(INTERFACE, "Named", "java/lang/Object").method(PUBLIC, "size", "()I", "bipush 7, ireturn");
        Asm subject = new Asm(PUBLIC, "Subject", "java/lang/Object", "Named").constructor()
                .method(PUBLIC, "size", "()I", "aload_0, invokespecial Named.size:()I interface, ireturn")
                .method(PUBLIC | STATIC, "missing", "(I)I", "iload_0, ifeq zero, iload_0, ireturn, zero:,"
                        + "new Subject, dup, invokespecial Subject.<init>:()V, invokevirtual Subject.size:()I, ireturn")
                .method(PUBLIC | STATIC, "wrong", "(I)I", "iload_0, ifeq zero, iinc 0 1, zero:, frame F /, iload_0, ireturn");
        Space space = new Space(named, subject);
        show("missing", () -> space.call("Subject", "missing", 0));
        show("wrong", () -> space.call("Subject", "wrong", 1));
    }
}
