// Who called: stack walkers, caller-sensitive methods and protection domains, through reflection and handles.
import static library.Show.*;

import java.lang.StackWalker.*;
import java.lang.invoke.*;
import java.security.*;
import java.util.*;
import java.util.function.*;

@SuppressWarnings("removal")
public class Callers {
    static final StackWalker CLASSES = StackWalker.getInstance(Option.RETAIN_CLASS_REFERENCE);

    public static Object walk(StackWalker walker) {
        return walker.walk(frames -> frames.takeWhile(frame -> !frame.getMethodName().equals("show"))
                .map(frame -> frame.toStackTraceElement() + " " + frame.getDescriptor() + " " + frame.isNativeMethod()).toList());
    }

    public static Class<?> caller() { return CLASSES.getCallerClass(); }

    static long depth(int more) { return more > 0 ? depth(more - 1) : CLASSES.walk(frames -> frames.count() + CLASSES.walk(inner -> inner.skip(40).count())); }

    static class Lazy { static final Object SEEN = walk(CLASSES); }

    static class Quiet extends Exception {
        Quiet() { super("quiet", null, false, false); }
    }

    static class Refilled extends Exception {
        @Override public Throwable fillInStackTrace() { return super.fillInStackTrace(); }
    }

    static class Manager extends SecurityManager {
        Class<?>[] context() { return getClassContext(); }
    }

    static class Other {
        static Object reflectively() throws Exception { return Callers.class.getMethod("caller").invoke(null); }
        static Object byHandle() throws Throwable { return MethodHandles.lookup().findStatic(Callers.class, "caller", MethodType.methodType(Class.class)).invoke(); }
        static Object byReference() { return ((Supplier<Object>) Callers::caller).get(); }
        static Object lookup() throws Exception { return MethodHandles.class.getMethod("lookup").invoke(null); }
    }

    static class Secretive { private static Object run() { return "a private namesake"; } }
    interface Action extends PrivilegedAction<Object> { default Object run() { return "the action"; } }
    static class Inherited extends Secretive implements Action {}

    static Object read() { return System.getProperty("user.home") != null; }

    public static void main(String[] args) throws Throwable {
        var walk = Callers.class.getMethod("walk", StackWalker.class);
        show("plain", () -> walk.invoke(null, CLASSES));
        show("with reflection", () -> walk.invoke(null, StackWalker.getInstance(Option.SHOW_REFLECT_FRAMES)));
        show("through a handle", () -> MethodHandles.lookup().unreflect(walk).invoke(CLASSES));
        show("privileged", () -> AccessController.doPrivileged((PrivilegedAction<Object>) () -> walk(CLASSES)));
        show("inherited action", () -> AccessController.doPrivileged(new Inherited()));
        show("an array's domain", () -> Callers[].class.getProtectionDomain().getCodeSource());
        show("initialiser", () -> Lazy.SEEN);
        show("batches", () -> depth(300));
        show("closed stream", () -> CLASSES.walk(frames -> frames).count());
        show("caller by reflection", Other::reflectively);
        show("caller by handle", Other::byHandle);
        show("caller by reference", Other::byReference);
        show("lookup by reflection", Other::lookup);
        show("no caller", () -> {
            var task = new java.util.concurrent.FutureTask<>(Callers::caller);
            new Thread(task).start();
            return task.get();
        });
        show("unwritable trace", () -> new Quiet().getStackTrace());
        show("overridden fill", () -> new Refilled().getStackTrace());
        show("own thread", () -> Thread.currentThread().getStackTrace());
        show("context", () -> new Manager().context());
        show("checked", () -> AccessController.doPrivileged((PrivilegedExceptionAction<Object>) () -> { throw new Quiet(); }));

        var nothing = new AccessControlContext(new ProtectionDomain[] {new ProtectionDomain(null, new Permissions())});
        Policy.setPolicy(new Policy() {
            @Override public boolean implies(ProtectionDomain domain, Permission permission) { return !permission.getName().equals("accessClassInPackage.sun.misc"); }
        });
        System.setSecurityManager(new Manager());
        show("permitted", Callers::read);
        show("restricted", () -> AccessController.doPrivileged((PrivilegedAction<Object>) Callers::read, nothing));
        show("restored", () -> AccessController.doPrivileged((PrivilegedAction<Object>) () -> AccessController.doPrivileged((PrivilegedAction<Object>) Callers::read), nothing));
        show("restricted package by name", () -> Class.forName("sun.misc.Signal"));
        show("restricted package in code", () -> sun.misc.Unsafe.class);
    }
}
