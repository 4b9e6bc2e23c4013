// A class whose initialiser fails stays failed, and later users learn why.
public class PoisonedClasses {
    static int fail(RuntimeException e) { throw e; }
    static class Broken { static int value = fail(new IllegalStateException("no luck")); }
    static class Heir extends Broken { static int own; }
    static class Silent { static int value = fail(new IllegalStateException()); }
    static class Fatal { static int value; static { if (true) throw new AssertionError("fatal"); } }
    interface WithDefault { int VALUE = fail(new ArithmeticException("interface")); default void act() {} }
    static class Implementor implements WithDefault { static int own; }

    static void twice(String label, Runnable use) {
        for (int attempt = 0; attempt < 2; attempt++) {
            try {
                use.run();
            } catch (Error e) {
                Throwable cause = e.getCause();
                System.out.println(label + ": " + e + " <- " + cause + (cause == null ? "" : " at " + cause.getStackTrace()[0]));
            }
        }
    }

    public static void main(String[] args) {
        twice("exception", () -> Broken.value++);
        twice("subclass", () -> Heir.own++);
        twice("no message", () -> Silent.value++);
        twice("error", () -> Fatal.value++);
        twice("interface", () -> Implementor.own++);
    }
}
