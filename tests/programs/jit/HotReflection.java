// Compiled code answers questions about classes and callers itself, and must answer as the natives do.
// expect-jit: inline HotReflection.describe inlined java.lang.Class.getSuperclass: it is an intrinsic
// expect-jit: inline HotReflection.describe inlined java.lang.Class.isAssignableFrom: it is an intrinsic
// expect-jit: inline java.lang.reflect.Field.getInt inlined jdk.internal.reflect.Reflection.getCallerClass: it is an intrinsic
import java.lang.invoke.MethodHandles;
import java.lang.reflect.*;
import java.util.*;

public class HotReflection {
    private static int secret = 7;
    protected static abstract class Nested implements Runnable {}

    static final Class<?>[] CLASSES = {Object.class, String.class, int.class, void.class, int[].class, Runnable[][].class, Runnable.class,
            Nested.class, Nested[].class, ArrayList.class, List.class, Cloneable.class, ((Runnable) () -> {}).getClass()};

    static int describe(Class<?> c, Class<?> other) {
        Class<?> superclass = c.getSuperclass();
        int flags = (c.isArray() ? 1 : 0) + (c.isInterface() ? 2 : 0) + (c.isPrimitive() ? 4 : 0) + (c.isHidden() ? 8 : 0) + (c.isAssignableFrom(other) ? 16 : 0);
        return flags + 32 * c.getModifiers() + (superclass == null ? 0 : superclass.getName().hashCode());
    }

    static int read(Field field) throws IllegalAccessException { return field.getInt(null) + MethodHandles.lookup().lookupClass().getName().length(); }

    static String failure(java.util.concurrent.Callable<Object> action) {
        try {
            return "gave " + action.call();
        } catch (Exception e) {
            return e.getClass().getName();
        }
    }

    static int length(Object array) { return Array.getLength(array); }

    public static void main(String[] args) throws Exception {
        Field field = HotReflection.class.getDeclaredField("secret");
        long sum = 0;
        int refusals = 0;
        for (int i = 0; i < 40_000; i++) {
            sum = sum * 31 + describe(CLASSES[i % CLASSES.length], CLASSES[i / 17 % CLASSES.length]) + read(field) + length(i % 2 == 0 ? CLASSES : new long[i % 5]);
            if (i % 4 == 0 && !ReflectingStranger.mayRead(field)) refusals++;
        }
        System.out.println(sum + " " + refusals);
        System.out.println(failure(() -> describe(int.class, null)) + " " + failure(() -> length("text")) + " " + failure(() -> length(null)));
    }
}

class ReflectingStranger {
    static boolean mayRead(Field field) {
        try {
            return field.getInt(null) > 0;
        } catch (IllegalAccessException e) {
            return false;
        }
    }
}
