// Class files older than stack maps: jsr/ret subroutines, inferred types, wide forms and the stack shuffles.
import static library.Asm.*;

import java.io.*;
import java.lang.reflect.*;
import java.util.*;
import library.*;

public class OldClassFiles {
    static Space space(int version, String code) { return new Space(new Asm("T").version(version).method(PUBLIC | STATIC, "run", "(I)I", code)); }
    static void check(String label, int version, String code) {
        Space space = space(version, code);
        for (int x : new int[] {0, 5}) show(label + " v" + version + " (" + x + ")", () -> space.call("T", "run", x));
    }
    /** Folds the top ints of the stack into decimal digits, the topmost last. */
    static String digits(int count) {
        String code = "istore_0, ";
        for (int i = 1, scale = 10; i < count; i++, scale *= 10) code += "ldc " + scale + ", imul, iload_0, iadd, istore_0, ";
        return code + "iload_0, ireturn";
    }

    public static void main(String[] args) {
        String twice = "jsr sub, jsr sub, iload_0, ireturn, sub:, astore_1, iinc 0 7, ret 1";
        for (int version : new int[] {45, 49, 50, 51}) check("subroutine", version, twice);
        check("nested", 48, "jsr a, jsr a, iload_0, ireturn, a:, astore_1, jsr b, iload_0, iconst_3, imul, istore_0, ret 1, b:, astore_2, iinc 0 1, ret 2");
        check("finally", 46, "from:, bipush 100, iload_0, idiv, istore_1, to:, jsr fin, iload_1, iload_0, iadd, ireturn,"
                + "handler:, astore_1, jsr fin, aload_1, instanceof java/lang/ArithmeticException, iload_0, isub, ireturn,"
                + "fin:, astore_2, iinc 0 50, ret 2, catch from to handler any");
        check("subroutine that never returns", 49, "jsr sub, iconst_1, ireturn, sub:, astore_1, iload_0, ifeq out, ret 1, out:, iconst_2, ireturn");
        check("wide forms", 49, "limits 4 400, iload_0, i2l, wide lstore 300, jsr_w sub, wide lload 300, l2i, iload_0, iadd, ireturn,"
                + "sub:, wide astore 399, wide iinc 0 -30000, goto_w back, nop, back:, wide ret 399");
        check("reference survives a collection in a subroutine", 49, "iload_0, newarray 10, astore_1, jsr sub, aload_1, arraylength, istore_0,"
                + "iload_0, istore_1, jsr sub, iload_1, ireturn, sub:, astore_2, invokestatic java/lang/System.gc:()V, ret 2");
        check("ret through an int", 49, "ret 0");
        check("return address loaded", 49, "jsr sub, iload_0, ireturn, sub:, astore_1, aload_1, pop, ret 1");
        check("recursive subroutine", 49, "jsr sub, iload_0, ireturn, sub:, astore_1, jsr sub, ret 1");
        String merge = "iload_0, ifeq big, iload_0, invokestatic java/lang/Integer.valueOf:(I)Ljava/lang/Integer;, goto join,"
                + "big:, getstatic java/math/BigInteger.TEN:Ljava/math/BigInteger;, join:, invokevirtual java/lang/";
        check("merged to common superclass", 49, merge + "Number.intValue:()I, ireturn");
        check("merged too far", 49, merge + "Integer.intValue:()I, ireturn");
        check("uneven stacks", 49, "iload_0, ifeq join, iconst_1, join:, iconst_1, ireturn");
        String four = "iconst_1, iconst_2, iconst_3, iconst_4, ";
        check("swap", 49, four + "swap, " + digits(4));
        check("pop2", 49, four + "pop2, " + digits(2));
        for (String op : List.of("dup", "dup_x1", "dup_x2")) check(op, 49, four + op + ", " + digits(5));
        for (String op : List.of("dup2", "dup2_x1", "dup2_x2")) check(op, 49, four + op + ", " + digits(6));
        check("dup2_x2 on wide values", 49, "iload_0, i2d, lconst_1, dup2_x2, pop2, d2l, lsub, l2i, ireturn");
        check("split long", 49, "lconst_1, swap, pop, ireturn");
        Space hot = space(49, "iconst_0, istore_1, loop:, jsr sub, iinc 0 -1, iload_0, ifgt loop, iload_1, ireturn,"
                + "sub:, astore_2, iload_1, bipush 31, imul, iload_0, ixor, istore_1, ret 2");
        show("hot subroutine", () -> hot.call("T", "run", 3_000_000));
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
