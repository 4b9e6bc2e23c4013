// Hot exception handlers that overlap, cover themselves, loop, start mid-expression or are also reached normally.
// expect-jit: compile Overlapping.run
// expect-jit: inline HandlerLoops.applyAsLong inlined HandlerLoops.run
import library.*;

public class UnusualHandlers {
    static final String DIVIDE = "java/lang/ArithmeticException", INDEX = "java/lang/ArrayIndexOutOfBoundsException";

    /** Throws if the argument's low three bits are {@code bits}; else leaves the stack as it was. */
    static String failAt(int bits) { return "iconst_1, iload_0, bipush 7, iand, bipush " + bits + ", isub, idiv, pop, iinc 1 1,"; }

    static String result(String label, int base) { return label + ":, pop, iload_1, sipush " + base + ", iadd, i2l, lreturn,"; }

    public static void main(String[] args) {
        String three = "iconst_0, istore_1, a:, " + failAt(1) + "b:, " + failAt(3) + "c:, " + failAt(7) + "d:, iload_1, i2l, lreturn,"
                + result("first", 100) + result("second", 200);
        Hot.check("Overlapping", three + "catch a c first " + DIVIDE + ", catch b d second " + DIVIDE);
        Hot.check("OuterListedFirst", three + "catch a d first any, catch b c second " + DIVIDE);
        Hot.check("WrongTypeFirst", three + "catch a d first " + INDEX + ", catch b d second java/lang/RuntimeException");
        Hot.check("SplitRange", three + "catch a b first any, catch c d first any, catch a d second any");
        // The handler is inside its own range, and throws to itself until the counter runs out.
        Hot.check("HandlerLoops", "iload_0, iconst_3, iand, istore_1, aconst_null, handler:, pop, iinc 1 -1, iload_0, iconst_3, imul, istore_0,"
                + "iconst_1, iload_1, bipush 31, iushr, idiv, end:, iload_0, iadd, i2l, lreturn, catch handler end handler any");
        Hot.check("ThrowAsGoto", "bipush 5, istore_1, new java/lang/RuntimeException, dup, invokespecial java/lang/RuntimeException.<init>:()V,"
                + "top:, iinc 1 -1, iload_0, iload_1, ixor, bipush 9, imul, istore_0, iload_1, ifeq out, from:, athrow,"
                + "out:, iload_0, i2l, lreturn, catch from out top java/lang/RuntimeException");
        Hot.check("HandlersThrowToEachOther", "iconst_4, istore_1, a:, " + failAt(1) + "iload_0, i2l, lreturn,"
                + "one:, iinc 0 5, iinc 1 -1, iload_1, ifle out, athrow, two:, iinc 0 -70, iinc 1 -1, iload_1, ifle out, athrow,"
                + "out:, iload_0, i2l, lreturn, catch a one one any, catch one two two any, catch two out one any");
        Hot.check("HandlerBeforeRange", "goto start, " + result("handler", 50) + "start:, iconst_0, istore_1, a:, " + failAt(5) + failAt(2)
                + "b:, lconst_0, lreturn, catch a b handler any");
        Hot.check("RangeStartsMidExpression", "iconst_0, istore_1, lconst_1, iload_0, i2l, a:, " + failAt(3) + "b:, ladd, lreturn,"
                + result("handler", 9) + "catch a b handler any");
        Hot.check("FallsIntoHandler", "iconst_0, istore_1, a:, " + failAt(1) + "ldc 'text, handler:, instanceof java/lang/String, iload_1, iadd, i2l, lreturn,"
                + "catch a handler handler any");
        // The slot changes type inside the range, so the handler may only overwrite it.
        Hot.check("SlotChangesType", "iconst_0, istore_1, a:, iconst_2, newarray 4, astore_2, " + failAt(1) + "dconst_1, dstore_2, " + failAt(3) + "lconst_1, lreturn,"
                + "handler:, astore_2, iload_1, i2l, lreturn, catch a handler handler any");
        Hot.check("ThrowNull", "iconst_0, istore_1, iload_0, ifgt fine, a:, aconst_null, athrow, fine:, lconst_1, lreturn,"
                + result("handler", 7) + "catch a fine handler java/lang/NullPointerException");
    }
}
