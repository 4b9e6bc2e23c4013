// What reflection says of unusual classes: old versions, hidden classes, arrays, and classes defined to the boot loader.
import static library.Asm.*;
import static library.Show.*;

import java.lang.annotation.*;
import java.lang.invoke.*;
import java.lang.invoke.MethodHandles.Lookup.ClassOption;
import java.lang.reflect.*;
import java.util.*;
import library.*;

public class ReflectiveEdges {
    @Retention(RetentionPolicy.RUNTIME) @interface Mark { int value() default 3; }
    @Mark static class Marked<T> { @Mark List<T> field; @Mark <U> void method(@Mark U argument) {} }
    public interface Defaulted { default String name() { return "default"; } }
    public static abstract class Partial implements Defaulted, Runnable { protected Partial() {} }
    private static String secret() { return "secret"; }

    static Class<?> define(byte[] bytes) {
        return new ClassLoader(ReflectiveEdges.class.getClassLoader()) { Class<?> made = defineClass(null, bytes, 0, bytes.length); }.made;
    }

    static Object describe(Class<?> c) {
        return Arrays.asList(c.getName(), c.getSimpleName(), c.getCanonicalName(), c.getModifiers(), c.getSuperclass(), List.of(c.getInterfaces()),
                c.getNestHost(), c.getNestMembers().length, c.getPackageName(), c.descriptorString(), c.isHidden(), c.getDeclaringClass(),
                c.getPermittedSubclasses(), c.getRecordComponents(), c.getSigners(), c.desiredAssertionStatus());
    }

    public static void main(String[] args) throws Throwable {
        byte[] marked = ReflectiveEdges.class.getResourceAsStream("ReflectiveEdges$Marked.class").readAllBytes();
        for (int version : new int[] {48, 49}) {
            marked[7] = (byte) version;
            Class<?> c = define(marked);
            Method method = c.getDeclaredMethods()[0];
            Field field = c.getDeclaredField("field");
            show("attributes in version " + version, () -> new Object[] {c.getAnnotations(), c.getTypeParameters(), field.getAnnotations(),
                    field.getGenericType(), method.getAnnotations(), method.getParameterAnnotations(), method.getTypeParameters()});
        }

        // This puts a class in a module of the boot loader's that has no location.
        Class<?> proxy = Proxy.newProxyInstance(null, new Class<?>[] {Runnable.class}, (self, method, arguments) -> null).getClass();
        show("boot packages", () -> Arrays.stream(Package.getPackages()).map(Package::getName)
                .filter(name -> name.equals("java.util") || name.equals(proxy.getPackageName())).toList());
        show("a boot proxy's package", () -> proxy.getPackage() == null);

        var lookup = MethodHandles.lookup();
        Asm ghost = new Asm("Ghost").constructor().field(PUBLIC | FINAL, "fixed", "I")
                .method(PUBLIC | STATIC, "secret", "()Ljava/lang/String;", "invokestatic ReflectiveEdges.secret:()Ljava/lang/String;, areturn")
                .method(PUBLIC | STATIC, "array", "()Ljava/lang/Object;", "iconst_1, anewarray Ghost, areturn")
                .method(PUBLIC | STATIC, "named", "()Ljava/lang/Object;", "ldc [LGhost;, areturn")
                .method(PUBLIC | STATIC, "cast", "()Ljava/lang/Object;", "ldc 'text, checkcast Ghost, areturn");
        Class<?> stranger = lookup.defineHiddenClass(ghost.toBytes(), true).lookupClass();
        Class<?> mate = lookup.defineHiddenClass(ghost.toBytes(), false, ClassOption.NESTMATE, ClassOption.STRONG).lookupClass();
        for (Class<?> c : List.of(stranger, mate, mate.arrayType(), void.class, int[][].class, Marked[].class, Mark.class)) show("class", () -> describe(c));
        show("a stranger's call", () -> stranger.getMethod("secret").invoke(null));
        show("a nestmate's call", () -> mate.getMethod("secret").invoke(null));
        show("array of itself", () -> mate.getMethod("array").invoke(null).getClass());
        show("array by name", () -> mate.getMethod("named").invoke(null));
        show("cast to itself", () -> mate.getMethod("cast").invoke(null));
        show("by name", () -> Class.forName(mate.getName()));
        show("hidden final", () -> { Field f = mate.getField("fixed"); f.setAccessible(true); f.set(mate.getConstructor().newInstance(), 1); return "set"; });
        show("other package", () -> lookup.defineHiddenClass(new Asm("p/Ghost").toBytes(), true));
        show("duplicate", () -> List.of(lookup.defineClass(new Asm("Twice").toBytes()), lookup.defineClass(new Asm("Twice").toBytes())));
        show("hidden subclass of its name", () -> lookup.defineHiddenClass(new Asm(PUBLIC, "Twice", "Twice").toBytes(), true).lookupClass().getSuperclass());

        for (String name : List.of("", "[", "[V", "int", "[[Ljava.lang.String;", "[Labsent.Type;", "java/lang/String", "java.lang.", "a..b", "[Ljava.lang.String",
                "é\u0000\ud83d\ude00", "[".repeat(256) + "I")) {
            show("application loader", () -> Class.forName(name));
            show("boot loader", () -> Class.forName(name, false, null));
        }
        show("abstract", () -> Partial.class.getDeclaredConstructor().newInstance());
        show("abstract by handle", () -> lookup.findConstructor(Partial.class, MethodType.methodType(void.class)).invoke());
        for (String name : List.of("name", "run", "hashCode")) {
            show("inherited " + name, () -> lookup.revealDirect(lookup.unreflect(Partial.class.getMethod(name))));
            show("found " + name, () -> lookup.revealDirect(lookup.findVirtual(Partial.class, name, MethodType.methodType(Partial.class.getMethod(name).getReturnType()))));
        }
        Object lacking = define(new Asm(PUBLIC, "Lacking", "ReflectiveEdges$Partial").constructor().toBytes()).getConstructor().newInstance();
        showKind("unimplemented", () -> {
            try {
                return Runnable.class.getMethod("run").invoke(lacking);
            } catch (InvocationTargetException e) {
                throw e.getCause();
            }
        });
        showKind("unimplemented by handle", () -> lookup.findVirtual(Runnable.class, "run", MethodType.methodType(void.class)).invoke((Runnable) lacking));
        show("missing method", () -> lookup.findVirtual(Partial.class, "run", MethodType.methodType(int.class)));
        show("missing field", () -> lookup.findGetter(Partial.class, "absent", int.class));
        show("not static", () -> lookup.findStatic(String.class, "length", MethodType.methodType(int.class)));
        show("private", () -> lookup.findVirtual(String.class, "isLatin1", MethodType.methodType(boolean.class)));
        show("polymorphic", () -> MethodHandle.class.getMethod("invoke", Object[].class).invoke(MethodHandles.zero(int.class), (Object) new Object[0]));
        show("polymorphic access", () -> VarHandle.class.getMethod("get", Object[].class).invoke(MethodHandles.arrayElementVarHandle(int[].class), (Object) new Object[0]));
        show("constructor as an interface's", () -> define(new Asm("Odd").method(PUBLIC, "<init>", "()V",
                "aload_0, invokespecial java/lang/Object.<init>:()V interface, return").toBytes()).getConstructor().newInstance());
        show("unbound native", () -> define(new Asm("Unbound").method(PUBLIC | STATIC | NATIVE, "m", "([IJ)V", null).toBytes()).getMethod("m", int[].class, long.class).invoke(null, null, 1));
    }
}
