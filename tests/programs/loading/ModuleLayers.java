// Readability and exports between the modules of a layer that is made at run time.
import java.io.*;
import java.lang.module.*;
import java.nio.charset.StandardCharsets;
import java.util.*;

public class ModuleLayers {
    public static class Library { public static int answer() { return 42; } }
    public static class Client { public static int ask() { return Library.answer(); } }
    public static class Heir extends Library { public static int ask() { return answer(); } }

    /** Gives the classes packages, with names as long as the old prefix so that the file stays well-formed. */
    static byte[] repackaged(String simpleName) throws IOException {
        try (InputStream in = ClassLoader.getSystemResourceAsStream("ModuleLayers$" + simpleName + ".class")) {
            return new String(in.readAllBytes(), StandardCharsets.ISO_8859_1)
                    .replace("ModuleLayers$Library", "libraryParts/Library")
                    .replace("ModuleLayers$", "clientsParts/")
                    .getBytes(StandardCharsets.ISO_8859_1);
        }
    }

    static class Loader extends ClassLoader {
        Loader() { super("layer", null); }

        @Override protected Class<?> findClass(String name) throws ClassNotFoundException {
            try {
                byte[] bytes = repackaged(name.substring(name.indexOf('.') + 1));
                return defineClass(name, bytes, 0, bytes.length);
            } catch (IOException e) {
                throw new ClassNotFoundException(name, e);
            }
        }
    }

    static ModuleFinder finder(ModuleDescriptor... descriptors) {
        Map<String, ModuleReference> modules = new HashMap<>();
        for (ModuleDescriptor descriptor : descriptors) {
            modules.put(descriptor.name(), new ModuleReference(descriptor, null) {
                @Override public ModuleReader open() { throw new UnsupportedOperationException(); }
            });
        }
        return new ModuleFinder() {
            public Optional<ModuleReference> find(String name) { return Optional.ofNullable(modules.get(name)); }
            public Set<ModuleReference> findAll() { return new HashSet<>(modules.values()); }
        };
    }

    static void check(boolean reads, boolean exports) throws Exception {
        var library = ModuleDescriptor.newModule("library").version("1.2").packages(Set.of("libraryParts")).build();
        var client = ModuleDescriptor.newModule("client").exports("clientsParts").build();
        Configuration configuration = ModuleLayer.boot().configuration()
                .resolve(finder(library, client), ModuleFinder.of(), Set.of("library", "client"));
        Loader loader = new Loader();
        var controller = ModuleLayer.defineModules(configuration, List.of(ModuleLayer.boot()), name -> loader);
        Module from = controller.layer().findModule("client").get(), to = controller.layer().findModule("library").get();
        if (reads) controller.addReads(from, to);
        if (exports) controller.addExports(to, "libraryParts", from);
        for (String user : List.of("Client", "Heir")) {
            Object outcome;
            try {
                outcome = loader.loadClass("clientsParts." + user).getMethod("ask").invoke(null);
            } catch (java.lang.reflect.InvocationTargetException e) {
                outcome = e.getCause();
            } catch (LinkageError e) {
                outcome = e;
            }
            System.out.println(user + ", reads " + reads + ", exports " + exports + ": " + outcome);
        }
        try {
            String text = (String) (Object) java.lang.reflect.Array.newInstance(loader.loadClass("libraryParts.Library"), 0);
        } catch (ClassCastException e) {
            System.out.println(e.getMessage().replaceAll("@[0-9a-f]{3,}", "@"));
        }
    }

    public static void main(String[] args) throws Exception {
        check(false, true);
        check(true, false);
        check(true, true);
    }
}
