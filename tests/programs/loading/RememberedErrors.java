// A site that has failed to link fails again in the same way, but keeps nothing of its first caller alive.
import java.lang.ref.WeakReference;
import library.*;

public class RememberedErrors {
    static final Space SHARED = new Space(new Asm("Library").method(Asm.PUBLIC | Asm.STATIC, "use", "()V", "new Absent, pop, return"));

    static WeakReference<ClassLoader> deploy() throws Exception {
        Space plugin = new Space(new Asm("Plugin").method(Asm.PUBLIC | Asm.STATIC, "run", "()V", "invokestatic Library.use:()V, return")) {
            @Override protected Class<?> findClass(String name) throws ClassNotFoundException {
                return name.equals("Library") ? SHARED.loadClass(name) : super.findClass(name);
            }
        };
        Show.show("plugin", () -> {
            try {
                return plugin.call("Plugin", "run");
            } catch (java.lang.reflect.InvocationTargetException failure) {
                Throwable error = failure.getCause();
                System.out.println(error.getSuppressed().length + " " + error.getCause().getSuppressed().length + " " + error.getStackTrace()[1].getClassName());
                error.addSuppressed(failure);
                error.getCause().addSuppressed(failure);
                throw error;
            }
        });
        return new WeakReference<>(plugin);
    }

    public static void main(String[] args) throws Exception {
        for (int round = 0; round < 3; round++) {
            WeakReference<ClassLoader> plugin = deploy();
            for (int attempt = 0; attempt < 5; attempt++) System.gc();
            System.out.println("unloaded " + plugin.refersTo(null));
        }
    }
}
