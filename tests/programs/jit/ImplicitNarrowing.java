// Returns, fields and array elements of the small types narrow an int by themselves; arguments and locals do not.
// expect-jit: inline ReturnB.applyAsLong inlined ReturnB.run
// expect-jit: inline FieldZ.applyAsLong inlined FieldZ.run
import static library.Asm.*;

import library.*;

public class ImplicitNarrowing {
    public static void main(String[] args) {
        for (String type : new String[] {"Z", "B", "C", "S"}) {
            String name = "Return" + type, call = "invokestatic " + name + ".narrow:(I)" + type;
            Hot.check(Hot.subject(name, "iload_0, " + call + ", ldc 98558, " + call + ", iadd, i2l, lreturn")
                    .method(STATIC, "narrow", "(I)" + type, "iload_0, ireturn"));

            name = "Static" + type;
            String field = name + ".value:" + type;
            Hot.check(Hot.subject(name, "iload_0, putstatic " + field + ", getstatic " + field + ", i2l, lreturn").field(STATIC, "value", type));

            // The object never escapes, so the stored value may be forwarded to the load; the branch reads it after a trap.
            name = "Field" + type;
            field = name + ".value:" + type;
            Hot.check(Hot.subject(name, "new " + name + ", dup, invokespecial " + name + ".<init>:()V, dup, iload_0, putfield " + field
                    + ", iload_0, ifge read, getfield " + field + ", ineg, i2l, lreturn, read:, getfield " + field + ", i2l, lreturn").field(0, "value", type));

            int index = "ZBCS".indexOf(type), arrayCode = new int[] {4, 8, 5, 9}[index];
            char letter = "bbcs".charAt(index);
            Hot.check("Array" + type, "iconst_2, newarray " + arrayCode + ", dup, iconst_1, iload_0, " + letter + "astore, iconst_1, " + letter + "aload, i2l, lreturn");

            // The array comes from outside, so only its declared type or its class says how to narrow.
            name = "PassedArray" + type;
            field = name + ".array:[" + type;
            Hot.check(Hot.subject(name, "getstatic " + field + ", iconst_0, iload_0, " + letter + "astore, getstatic " + field + ", iconst_0, " + letter + "aload, i2l, lreturn")
                    .field(STATIC, "array", "[" + type).method(STATIC, "<clinit>", "()V", "iconst_1, newarray " + arrayCode + ", putstatic " + field + ", return"));
        }
        Hot.check(Hot.subject("ConstantValues", "getstatic ConstantValues.z:Z, getstatic ConstantValues.b:B, iadd, getstatic ConstantValues.c:C, iadd,"
                + "getstatic ConstantValues.s:S, iadd, iload_0, imul, i2l, lreturn")
                .field(STATIC | FINAL, "z", "Z", "1").field(STATIC | FINAL, "b", "B", "384").field(STATIC | FINAL, "c", "C", "-2").field(STATIC | FINAL, "s", "S", "98304"));
        Hot.check(Hot.subject("Argument", "iload_0, invokestatic Argument.widen:(B)J, lreturn").method(STATIC, "widen", "(B)J", "iload_0, i2l, lreturn"));
    }
}
