// Hot methods with hundreds of live locals or operands, high slots, and up to 255 words of mixed arguments.
// expect-jit: compile ManyLocals.run
import static library.Asm.*;

import library.*;

public class WideFrames {
    static final String TYPES = "IDAJF", TRAP = "iload_0, ifge usual, iinc 0 1, usual:,";

    static char type(int index) { return TYPES.charAt(index % TYPES.length()); }
    static int size(char type) { return type == 'J' || type == 'D' ? 2 : 1; }
    static char prefix(char type) { return "idalf".charAt(TYPES.indexOf(type)); }

    static String push(int index) {
        return "iload_0, sipush " + index + ", ixor, " + new String[] {"", "i2d,", "iconst_1, iand, ifeq n" + index + ", ldc 'odd, goto p" + index
                + ", n" + index + ":, aconst_null, p" + index + ":,", "i2l,", "i2f,"}[index % TYPES.length()];
    }

    static String toInt(char type) { return new String[] {"", "d2i,", "instanceof java/lang/String,", "l2i,", "f2i,"}[TYPES.indexOf(type)]; }

    /** Folds the first {@code count} values, which lie in the slots from {@code slot} on, into a long and returns it. */
    static String sum(int slot, int count) {
        StringBuilder code = new StringBuilder("iconst_0,");
        for (int i = 0; i < count; slot += size(type(i++)))
            code.append("bipush 31, imul, wide " + prefix(type(i)) + "load " + slot + "," + toInt(type(i)) + "iadd,");
        return code + "i2l, lreturn";
    }

    static void locals(String name, int first, int count) {
        StringBuilder code = new StringBuilder();
        int slot = first;
        for (int i = 0; i < count; slot += size(type(i++))) code.append(push(i) + "wide " + prefix(type(i)) + "store " + slot + ",");
        Hot.check(name, "limits 6 " + slot + "," + code + "wide iinc " + first + " -30000," + TRAP + sum(first, count));
    }

    static void arguments(int count, boolean virtual) {
        String name = (virtual ? "Virtual" : "Static") + count;
        StringBuilder code = new StringBuilder("limits 270 1,"), descriptor = new StringBuilder("(");
        if (virtual) code.append("new " + name + ", dup, invokespecial " + name + ".<init>:()V,");
        for (int i = 0; i < count; i++) {
            code.append(push(i));
            descriptor.append(type(i) == 'A' ? "Ljava/lang/Object;" : type(i));
        }
        descriptor.append(")J");
        int first = virtual ? 1 : 0;
        Hot.check(Hot.subject(name, code + (virtual ? "invokevirtual " : "invokestatic ") + name + ".take:" + descriptor + ", lreturn")
                .method(virtual ? 0 : STATIC, "take", descriptor.toString(),
                        "limits 6 255, iload " + first + ", ifge usual, iinc " + first + " 1, usual:," + sum(first, count)));
    }

    public static void main(String[] args) {
        locals("ManyLocals", 1, 250);
        locals("HighSlots", 4000, 10);
        StringBuilder code = new StringBuilder("limits 220 2,");
        for (int i = 0; i < 150; i++) code.append(push(i));
        code.append(TRAP + "iconst_0, istore_1,");
        for (int i = 149; i >= 0; i--) code.append(toInt(type(i)) + "iload_1, bipush 31, imul, iadd, istore_1,");
        Hot.check("DeepStack", code + "iload_1, i2l, lreturn");
        // A long overwrites an int, and an int overwrites half of that long.
        Hot.check("OverlappingSlots", "iload_0, istore_2, iload_2, i2l, lstore_1, lload_1, iconst_5, istore_2, iconst_1, newarray 10, astore_1," + TRAP
                + "iload_2, aload_1, arraylength, iadd, i2l, lmul, lreturn");
        for (int count : new int[] {7, 12, 23, 181}) arguments(count, count % 2 == 1);
        arguments(182, false);
    }
}
