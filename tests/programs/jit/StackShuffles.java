// Every form of dup, pop and swap on every mix of types, with a trap and an allocation while the copies are live.
// expect-jit: compile dup2_x2_DJ.run
import library.*;

public class StackShuffles {
    /** An instruction, then for each of its forms the stack before and after, deepest first. */
    static final String[] FORMS = {
        "pop AI>A", "pop2 FAI>F", "pop2 AD>A", "swap AF>FA", "swap IA>AI", "dup A>AA", "dup_x1 FA>AFA", "dup_x2 IAF>FIAF", "dup_x2 JA>AJA",
        "dup2 AF>AFAF", "dup2 D>DD", "dup2_x1 IFA>FAIFA", "dup2_x1 AJ>JAJ", "dup2_x2 AIFA>FAAIFA", "dup2_x2 IAD>DIAD", "dup2_x2 JAI>AIJAI", "dup2_x2 DJ>JDJ",
    };

    static String push(char type, int position) {
        String value = "iload_0, bipush " + (position * 7 + 3) + ", imul, ";
        return value + switch (type) {
            case 'J' -> "i2l, bipush 20, lshl,";
            case 'F' -> "i2f,";
            case 'D' -> "i2d,";
            case 'A' -> "iconst_1, newarray 10, dup_x1, swap, iconst_0, swap, iastore,";
            default -> "";
        };
    }

    static String fold(char type) {
        return switch (type) {
            case 'J' -> "";
            case 'F' -> "f2l,";
            case 'D' -> "d2l,";
            case 'A' -> "iconst_0, iaload, i2l,";
            default -> "i2l,";
        } + "lload_1, bipush 31, i2l, lmul, ladd, lstore_1,";
    }

    public static void main(String[] args) {
        for (String form : FORMS) {
            String[] parts = form.split("[ >]");
            StringBuilder code = new StringBuilder("limits 14 4, lconst_0, lstore_1,");
            for (int i = 0; i < parts[1].length(); i++) code.append(push(parts[1].charAt(i), i));
            code.append(parts[0]).append(", iload_0, ifge usual, iconst_5, newarray 8, astore_3, lconst_1, lstore_1, usual:,");
            for (int i = parts[2].length() - 1; i >= 0; i--) code.append(fold(parts[2].charAt(i)));
            Hot.check(parts[0] + "_" + parts[1], code + "lload_1, lreturn");
        }
    }
}
