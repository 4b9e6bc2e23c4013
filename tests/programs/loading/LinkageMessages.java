// Classes compiled against one version of a library meet another: each linkage error, with its message.
import java.io.*;
import java.nio.charset.StandardCharsets;
import java.util.*;

public class LinkageMessages {
    /** What the clients were compiled against. */
    static class V1 {
        public static class Library {
            public static int gone, hidden, instance, constant;
            public int shared;
            public static void removed(int[] a, String b) {}
            public static void secret() {}
            public static void becomesInstance() {}
            public void becomesStatic() {}
            public void becomesFinal() {}
            public void becomesAbstract() {}
        }
        public static class Missing {}
        public static class BecomesInterface { public static void run() {} public void act() {} }
        public interface BecomesClass { void act(); }
        public static class BecomesFinal {}
        public static class BecomesSealed {}
        public static class BecomesAbstract { public void act() {} }
        public static class Circle {}
        public interface Left { default void act() {} }
        public interface Right {}
        public interface Grows { default void act() {} }
        public static class Leaves implements Left {}
        public static class Shy implements Left { public void act() {} }
        public static class Overridable { public void act() {} }

        public static class ExtendsInterface extends BecomesInterface {}
        public static class ImplementsClass implements BecomesClass { public void act() {} }
        public static class ExtendsFinal extends BecomesFinal {}
        public static class ExtendsSealed extends BecomesSealed {}
        public static class ExtendsMissing extends Missing {}
        public static class OverridesFinal extends Overridable { public void act() {} }
        public static class Arc extends Circle {}
        public static class Both implements Left, Right {}
        public static class HeirOfBoth extends Both { void callSuper() { super.act(); } }
        public static class Outgrown implements Grows {}
        public static class Concrete extends BecomesAbstract { void callSuper() { super.act(); } }

        public static class Client {
            public static void missingField() { Library.gone++; }
            public static void privateField() { Library.hidden++; }
            public static void fieldNotStatic() { Library.instance++; }
            public static void fieldStatic() { new Library().shared++; }
            public static void finalField() { Library.constant = 1; }
            public static void missingMethod() { Library.removed(null, null); }
            public static void privateMethod() { Library.secret(); }
            public static void methodNotStatic() { Library.becomesInstance(); }
            public static void methodStatic() { new Library().becomesStatic(); }
            public static void missingClass() { new Missing(); }
            public static void missingArrayElement() { Object type = Missing[][].class; }
            public static void missingSuperclass() { new ExtendsMissing(); }
            public static void staticOfInterface() { BecomesInterface.run(); }
            public static void virtualOfInterface() { ((BecomesInterface) null).act(); }
            public static void interfaceOfClass() { ((BecomesClass) null).act(); }
            public static void extendsInterface() { new ExtendsInterface(); }
            public static void implementsClass() { new ImplementsClass(); }
            public static void extendsFinal() { new ExtendsFinal(); }
            public static void extendsSealed() { new ExtendsSealed(); }
            public static void overridesFinal() { new OverridesFinal(); }
            public static void circularity() { new Arc(); }
            public static void conflictVirtual() { new Both().act(); }
            public static void conflictInterface() { Left both = new Both(); both.act(); }
            public static void conflictSuper() { new HeirOfBoth().callSuper(); }
            public static void abstractInterface() { Grows outgrown = new Outgrown(); outgrown.act(); }
            public static void abstractVirtual() { BecomesAbstract concrete = new Concrete(); concrete.act(); }
            public static void abstractSuper() { new Concrete().callSuper(); }
            public static void abstractNew() { new BecomesAbstract(); }
            public static void notImplemented() { Left leaves = new Leaves(); leaves.act(); }
            public static void cast() { String text = (String) (Object) new Library[0]; }
        }
    }

    /** What they find at run time. */
    static class V2 {
        public static class Library {
            private static int hidden;
            public int instance;
            public static int shared;
            public static final int constant = Integer.parseInt("0");
            private static void secret() {}
            public void becomesInstance() {}
            public static void becomesStatic() {}
        }
        public interface BecomesInterface { static void run() {} void act(); }
        public static class BecomesClass { public void act() {} }
        public static final class BecomesFinal {}
        public static sealed class BecomesSealed {}
        static final class Permitted extends BecomesSealed {}
        public abstract static class BecomesAbstract { public abstract void act(); }
        public static class Arc {}
        public static class Circle extends V1.Arc {}
        public interface Right { default void act() {} }
        public interface Grows { void act(); }
        public static class Leaves {}
        public static class Overridable { public final void act() {} }
    }

    /** Serves each class of V2 under its name in V1. The classes find no nest host, so each is its own. */
    static class Upgraded extends ClassLoader {
        Upgraded() { super("upgraded", null); }

        @Override protected Class<?> findClass(String name) throws ClassNotFoundException {
            if (name.endsWith("Missing") && !name.endsWith("ExtendsMissing") || !name.contains("$")) throw new ClassNotFoundException(name);
            InputStream newer = name.endsWith("Arc") ? null : getSystemResourceAsStream(name.replace("V1", "V2") + ".class");
            try (InputStream in = newer != null ? newer : getSystemResourceAsStream(name + ".class")) {
                String text = new String(in.readAllBytes(), StandardCharsets.ISO_8859_1).replace("$V2", "$V1");
                return defineClass(name, text.getBytes(StandardCharsets.ISO_8859_1), 0, text.length());
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }
    }

    static String tidy(Throwable error) {
        return String.valueOf(error).replaceAll("@(0x)?[0-9a-f]+", "@").replace("LinkageMessages$", "");
    }

    public static void main(String[] args) throws Exception {
        var cases = new Upgraded().loadClass("LinkageMessages$V1$Client").getDeclaredMethods();
        Arrays.sort(cases, Comparator.comparing(method -> method.getName()));
        for (var method : cases) {
            String first = null;
            for (int attempt = 0; attempt < 2; attempt++) {
                String outcome = "no error";
                try {
                    method.invoke(null);
                } catch (java.lang.reflect.InvocationTargetException e) {
                    outcome = tidy(e.getCause()) + " <- " + tidy(e.getCause().getCause());
                }
                if (!outcome.equals(first)) System.out.println(method.getName() + ": " + outcome);
                first = outcome;
            }
        }
    }
}
