// Hot code that releases monitors out of order, through other references, in loops, or not at all.
// expect-jit: compile HandOverHand.run
import static library.Asm.*;

import library.*;

public class UnnestedMonitors {
    static final String NEW = "new java/lang/Object, dup, invokespecial java/lang/Object.<init>:()V,";
    static final String TWO = NEW + "astore_1, " + NEW + "astore_2,";

    /** Shifts into the argument whether the thread holds the object in that slot. */
    static String held(int slot) {
        return "iload_0, iconst_1, ishl, aload " + slot + ", invokestatic java/lang/Thread.holdsLock:(Ljava/lang/Object;)Z, ior, istore_0,";
    }

    static final String END = held(1) + held(2) + "iload_0, i2l, lreturn";

    public static void main(String[] args) {
        Hot.check("HandOverHand", TWO + "aload_1, monitorenter, aload_2, monitorenter, aload_1, monitorexit," + held(1) + held(2)
                + "aload_2, monitorexit," + END);
        Hot.check("Interleaved", TWO + "aload_1, monitorenter, aload_2, monitorenter, aload_1, monitorenter, aload_2, monitorexit,"
                + "aload_1, monitorexit," + held(1) + held(2) + "aload_1, monitorexit," + END);
        Hot.check("ChainInLoop", TWO + "aload_1, monitorenter, iconst_4, istore_3, top:," + NEW + "dup, astore_2, monitorenter, aload_1, monitorexit,"
                + held(1) + "aload_2, astore_1, iinc 3 -1, iload_3, ifgt top," + held(1) + "aload_1, monitorexit," + END);
        Hot.check("CountedReentry", TWO + "iload_0, bipush 7, iand, dup, istore_3, istore 4, enter:, aload_1, monitorenter, iinc 3 -1, iload_3, ifge enter,"
                + "leave:," + held(1) + "aload_1, monitorexit, iinc 4 -1, iload 4, ifge leave," + END);
        Hot.check("Conditional", TWO + "iload_0, iconst_2, iand, dup, istore_3, ifeq skip, aload_1, monitorenter, skip:," + held(1)
                + "iload_3, ifeq done, aload_1, monitorexit, done:," + END);
        Hot.check("ThroughAnArray", TWO + "iconst_1, anewarray java/lang/Object, dup, iconst_0, aload_1, aastore, aload_1, monitorenter," + held(1)
                + "iconst_0, aaload, monitorexit," + END);
        Hot.check("ReleasedInSubroutine", TWO + "aload_1, monitorenter, jsr release," + END + ", release:, astore_3," + held(1) + "aload_1, monitorexit, ret 3");
        Hot.check("NotTheOwner", TWO + "aload_1, monitorenter, iload_0, iconst_1, iand, ifeq right, a:, aload_2, monitorexit, b:, aconst_null,"
                + "handler:, instanceof java/lang/IllegalMonitorStateException, istore_0, right:, aload_1, monitorexit," + END + ", catch a b handler any");
        Hot.check("NullMonitor", TWO + "iload_0, ifgt lock, aconst_null, astore_1, lock:, aload_1, monitorenter, aload_1, monitorexit," + END);
        // A method that ends while it holds a monitor throws IllegalMonitorStateException.
        Hot.check("KeptOnReturn", TWO + "aload_1, monitorenter, iload_0, iconst_1, iand, ifne out, aload_1, monitorexit, out:," + END);
        Hot.check("KeptOnThrow", TWO + "aload_1, monitorenter, iconst_1, iload_0, iconst_1, iand, iconst_1, ixor, idiv, pop, aload_1, monitorexit," + END);
        Hot.check(Hot.subject("ReleasedByCallee", TWO + "aload_1, monitorenter, a:, aload_1, invokestatic ReleasedByCallee.leave:(Ljava/lang/Object;)V,"
                + "b:, aconst_null, handler:, pop," + held(1) + "aload_1, monitorexit," + END + ", catch a b handler any")
                .method(STATIC, "leave", "(Ljava/lang/Object;)V", "aload_0, monitorexit, return"));
        Hot.check(Hot.subject("KeptByCallee", TWO + "a:, aload_1, invokestatic KeptByCallee.enter:(Ljava/lang/Object;)V,"
                + "b:, aconst_null, handler:, pop," + END + ", catch a b handler any")
                .method(STATIC, "enter", "(Ljava/lang/Object;)V", "aload_0, monitorenter, return"));
        Hot.check(Hot.subject("ReenteredInSynchronized", "iload_0, invokestatic ReenteredInSynchronized.inner:(I)J, lreturn")
                .method(STATIC | SYNCHRONIZED, "inner", "(I)J", TWO + "ldc ReenteredInSynchronized, astore_1, aload_2, monitorenter, aload_1, monitorenter,"
                        + "aload_2, monitorexit, aload_1, monitorexit," + END));
    }
}
