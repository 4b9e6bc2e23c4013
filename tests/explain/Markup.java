import library.*;

// Runs hot code whose names and strings are markup, in classes that are then unloaded.
// A method's own name can hold no angle bracket or slash, but its class's can.
public class Markup {
    public static void main(String[] args) throws Exception {
        for (int round = 0; round < 3; round++) {
            Asm code = new Asm("</script><img>");
            code.attribute("SourceFile", new Asm.Buf().u2(code.utf("</script><img src=x>\u001b")));
            code.version(49).method(Asm.PUBLIC | Asm.STATIC, "\"'&amp", "(I)I", "iconst_1, istore_1, top:, ldc '</script>, pop,"
                    + "iload_1, iload_1, imul, iload_0, iadd, istore_1, iload_0, iconst_1, isub, dup, istore_0, ifgt top, iload_1, ireturn");
            System.out.println(define(code.toBytes()).getMethod("\"'&amp", int.class).invoke(null, 20_000_000));
            if (round < 2) System.gc();
        }
    }

    static Class<?> define(byte[] bytes) {
        return new ClassLoader() {
            Class<?> defined = defineClass(null, bytes, 0, bytes.length);
        }.defined;
    }
}
