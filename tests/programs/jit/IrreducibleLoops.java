// Hot loops with several entries, loops at a method's first instruction, and values left on the stack around loops.
// expect-jit: compile TwoEntries.run
// expect-jit: compile StateMachine.run
import library.*;

public class IrreducibleLoops {
    static String twoEntries(String count) {
        return count + ", istore_1, lconst_1, lstore_2, iload_0, iconst_1, iand, ifne b,"
                + "a:, lload_2, bipush 31, i2l, lmul, iload_1, i2l, ladd, lstore_2,"
                + "b:, lload_2, iload_0, i2l, lxor, lstore_2, iinc 1 -1, iload_1, ifgt a, lload_2, lreturn";
    }

    public static void main(String[] args) {
        Hot.check("TwoEntries", twoEntries("iload_0, bipush 15, iand"));
        // Each state can be entered first, and each can follow each.
        String next = "iinc 1 -1, iload_1, ifle done, iload_0, iconst_3, iushr, iconst_3, iand, tableswitch s3 0 s0 s1 s2,";
        Hot.check("StateMachine", "bipush 9, istore_1, " + next + "s0:, iload_0, bipush 77, imul, istore_0, " + next
                + "s1:, iinc 0 101, " + next + "s2:, iload_0, ineg, istore_0, s3:, iinc 0 -9, " + next + "done:, iload_0, i2l, lreturn");
        Hot.check("IntoInnerLoop", "iconst_3, istore_1, iconst_2, istore_2, iload_0, iflt middle,"
                + "outer:, iconst_4, istore_2, inner:, iload_0, iconst_5, imul, istore_0,"
                + "middle:, iload_0, iload_2, iadd, istore_0, iinc 2 -1, iload_2, ifgt inner,"
                + "iinc 1 -1, iload_1, ifgt outer, iload_0, i2l, lreturn");
        // A fresh array, a long and a double stay on the stack while the loop allocates.
        Hot.check("StackAcrossLoop", "bipush 6, istore_1, iload_0, i2l, iload_0, i2d, iconst_1, newarray 10, iload_0, iconst_1, iand, ifne b,"
                + "a:, dup, iconst_0, dup2, iaload, iload_1, iadd, iastore,"
                + "b:, iload_1, newarray 8, astore_2, iinc 1 -1, iload_1, ifgt a,"
                + "iconst_0, iaload, aload_2, arraylength, iadd, i2d, dmul, d2l, ladd, lreturn");
        // The slot that holds an int on one way in holds a reference on the other, and is dead in the loop.
        Hot.check("ConflictingSlot", "iconst_5, istore_1, iload_0, ifgt other, ldc 'text, astore_2, goto b, other:, iload_0, istore_2,"
                + "a:, iinc 0 3, b:, new java/lang/Object, invokespecial java/lang/Object.<init>:()V, iinc 1 -1, iload_1, ifgt a, iload_0, i2l, lreturn");
        Hot.check("LoopAtEntry", "top:, iload_0, iconst_3, iushr, dup, istore_0, bipush 9, if_icmpgt top, iload_0, i2l, lreturn");
        Hot.check("BackwardsOnly", "goto start, end:, i2l, lreturn, middle:, iload_0, imul, goto end, dead:, pop2, goto dead, start:, bipush 7, goto middle");
        Hot.check("SameTargets", "iload_0, iload_0, ifeq next, next:, iload_0, tableswitch out 1 out out, out:, i2l, lreturn");
        Hot.check("ConstructedAfterBranch", "new java/lang/StringBuilder, dup, astore_1, iload_0, ifle text, bipush 40, invokespecial java/lang/StringBuilder.<init>:(I)V, goto made,"
                + "text:, ldc 'abc, invokespecial java/lang/StringBuilder.<init>:(Ljava/lang/String;)V,"
                + "made:, aload_1, invokevirtual java/lang/StringBuilder.capacity:()I, i2l, lreturn");
        for (int argument : new int[] {2, 3}) {
            try {
                System.out.println(new Space(Hot.subject("CalledOnce", twoEntries("ldc 2000000"))).call("CalledOnce", "run", argument));
            } catch (Exception e) { throw new AssertionError(e); }
        }
    }
}
