// Hot jsr and ret: nested, looping, abandoned, under handlers, and with slots whose type depends on the caller.
// expect-jit: compile Nested.run
import library.*;

public class Subroutines {
    static final String END = "iload_0, i2l, lreturn,";

    public static void main(String[] args) throws Exception {
        Hot.check("Nested", "jsr a, iinc 0 1, jsr a," + END + "a:, astore_1, jsr b, iload_0, iconst_3, imul, istore_0, jsr b, ret 1,"
                + "b:, astore_2, iload_0, ifge positive, iload_0, ineg, istore_0, positive:, iinc 0 5, ret 2");
        Hot.check("ReturnsTwoLevels", "jsr a, iinc 0 1, jsr a," + END + "a:, astore_1, iload_0, iconst_1, iand, ifne inner, iinc 0 100, inner:, jsr b, lconst_1, lreturn,"
                + "b:, astore_2, iinc 0 7, ret 1");
        Hot.check("Abandoned", "jsr sub, iinc 0 9, out:," + END + "sub:, astore_1, iload_0, iflt out, ret 1");
        Hot.check("AddressDropped", "jsr sub, nop, sub:, pop," + END + "nop");
        Hot.check("ValuesOnTheStack", "iload_0, i2l, iload_0, jsr sub, jsr sub, i2l, ladd, lreturn, sub:, swap, bipush 13, imul, swap, astore_1, ret 1");
        // Slot 1 is a reference, an int or half a long while the subroutine allocates and takes a rare branch.
        Hot.check("SlotOfTheCaller", "iconst_3, newarray 10, astore_1, jsr sub, aload_1, arraylength, iload_0, iadd, istore_1, jsr sub,"
                + "iload_1, i2l, lstore_1, jsr sub, lload_1, iload_0, i2l, lmul, lreturn,"
                + "sub:, astore_3, bipush 50, newarray 11, astore 4, iload_0, ifge back, iinc 0 77, back:, ret 3");
        Hot.check("Finally", "from:, bipush 100, iload_0, iconst_3, iand, iconst_1, isub, idiv, istore_1, to:, jsr fin, iload_1, iload_0, iadd, i2l, lreturn,"
                + "handler:, astore_1, jsr fin, aload_1, athrow, fin:, astore_2, iinc 0 50, ret 2, catch from to handler any");
        Hot.check("CaughtInside", "jsr sub, jsr sub," + END + "sub:, astore_1, from:, iload_0, iload_0, iconst_3, iand, iconst_1, isub, irem, iload_0, iadd, istore_0,"
                + "to:, ret 1, handler:, pop, iinc 0 2, goto to, catch from to handler any");
        Hot.check("ThrownOut", "from:, jsr sub, iinc 0 1, jsr sub," + END + "sub:, astore_1, iconst_1, iload_0, bipush 7, iand, iconst_5, isub, idiv, pop, ret 1,"
                + "handler:, pop, iload_0, ineg, i2l, lreturn, catch from handler handler any");
        StringBuilder deep = new StringBuilder("limits 4 20, jsr s1," + END);
        for (int i = 1; i < 12; i++) deep.append("s" + i + ":, astore " + i + ", iload_0, iconst_3, imul, istore_0, jsr s" + (i + 1) + ", ret " + i + ",");
        Hot.check("Deep", deep + "s12:, astore 12, iinc 0 1, ret 12");
        // One call, so that the loop inside the subroutine is entered by on-stack replacement, from each of two callers.
        Asm once = Hot.subject("LoopInside", "jsr sub, iinc 0 1, jsr sub," + END
                + "sub:, astore_1, ldc 1000000, istore_2, top:, iload_0, bipush 31, imul, iload_2, ixor, istore_0, iinc 2 -1, iload_2, ifgt top, ret 1");
        System.out.println(new Space(once).call("LoopInside", "run", 7));
    }
}
