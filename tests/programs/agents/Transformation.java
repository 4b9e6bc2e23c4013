// An agent changes classes as they load, the JDK's too, and then has them transformed again.
// premain: some=options
import java.lang.instrument.*;
import java.nio.charset.StandardCharsets;
import java.nio.file.*;
import java.security.ProtectionDomain;
import java.util.*;
import java.util.jar.*;
import library.*;

public class Transformation {
    static Instrumentation agent;

    static class Replace implements ClassFileTransformer {
        final String type, from, to;

        Replace(String type, String from, String to, boolean again) {
            this.type = type;
            this.from = from;
            this.to = to;
            agent.addTransformer(this, again);
        }

        @Override
        public byte[] transform(Module module, ClassLoader loader, String name, Class<?> old, ProtectionDomain domain, byte[] bytes) {
            if (!type.equals(name)) return null;
            String text = new String(bytes, StandardCharsets.ISO_8859_1);
            System.out.println(name + " " + module.getName() + " " + old + " " + (domain != null) + " " + text.contains(from));
            return text.replace(from, to).getBytes(StandardCharsets.ISO_8859_1);
        }
    }

    static class Subject {
        static String text() { return "early:no later:no"; }
    }

    public static void premain(String options, Instrumentation given) {
        agent = given;
        System.out.println(options);
    }

    static void inTurn() throws Exception {
        var later = new Replace("Transformation$Subject", "later:no", "later:ok", true);
        new Replace("Transformation$Subject", "early:no", "early:ok", false);
        System.out.println(Subject.text());
        agent.removeTransformer(later);
        agent.retransformClasses(Subject.class);
        System.out.println(Subject.text());
    }

    static void library() throws Exception {
        new Replace("java/util/StringTokenizer", " \t\n\r\f", ",,,,,", false);
        System.out.println(Collections.list(new StringTokenizer("a b,c")));
        System.out.println(Object.class.getModule().canRead(Transformation.class.getModule()));
        // Both tiers make an instruction of this method. Its last step, `& 63`, becomes `& 62`.
        var mask = new Replace("java/lang/Integer", "\u0010?~\u00ac", "\u0010>~\u00ac", true);
        agent.retransformClasses(Integer.class, Object.class, String.class);
        int changed = Integer.bitCount(7);
        agent.removeTransformer(mask);
        agent.retransformClasses(Integer.class);
        System.out.println(changed + " " + Integer.bitCount(7));
    }

    static JarFile jarOf(Asm asm) throws Exception {
        Path path = Files.createTempFile(Path.of("."), "more", ".jar");
        try (var out = new JarOutputStream(Files.newOutputStream(path))) {
            out.putNextEntry(new JarEntry(asm.name + ".class"));
            out.write(asm.toBytes());
        }
        return new JarFile(path.toFile());
    }

    static void morePlaces() throws Exception {
        agent.appendToBootstrapClassLoaderSearch(jarOf(new Asm("ForBoot")));
        agent.appendToSystemClassLoaderSearch(jarOf(new Asm("ForSystem")));
        System.out.println(Class.forName("ForBoot").getClassLoader() + " " + Class.forName("ForSystem").getClassLoader().getName());
        Runnable lambda = () -> {};
        List<Class<?>> loaded = Arrays.asList((Class<?>[]) agent.getAllLoadedClasses());
        List<Class<?>> initiated = Arrays.asList((Class<?>[]) agent.getInitiatedClasses(Transformation.class.getClassLoader()));
        for (Class<?> type : List.of(Subject.class, Subject[].class, int[].class, int.class, lambda.getClass(), String.class))
            System.out.println(loaded.contains(type) + " " + initiated.contains(type) + " " + agent.isModifiableClass(type));
    }

    public static void main(String[] args) throws Exception {
        inTurn();
        library();
        morePlaces();
    }
}
