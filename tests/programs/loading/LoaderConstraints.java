// Two loaders that disagree on a class cannot pass it between them, whichever of them loads it first.
import java.io.*;
import java.util.*;

public class LoaderConstraints {
    public static class Token {}
    public static class Service {
        public static Token field;
        public static Token make() { return null; }
        public void accept(Token token) {}
    }
    public interface Sink { void accept(Token token); }

    public static class Calls implements Runnable { public void run() { new Token(); Service.make(); } }
    public static class Reads implements Runnable { public void run() { new Token(); Object value = Service.field; } }
    public static class LoadsLater implements Runnable { public void run() { Service.make(); new Token(); } }
    public static class Overrides extends Service implements Runnable {
        public void accept(Token token) {}
        public void run() { new Token(); }
    }
    public static class Implements implements Sink, Runnable {
        public void accept(Token token) {}
        public void run() { new Token(); }
    }

    /** Has its own Token and its own copy of one other class. */
    static class ChildFirst extends ClassLoader {
        final Set<String> own;

        ChildFirst(String name) {
            super("child", LoaderConstraints.class.getClassLoader());
            own = Set.of(name, Token.class.getName());
        }

        @Override protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
            return own.contains(name) ? define(name) : super.loadClass(name, resolve);
        }

        Class<?> define(String name) {
            try (InputStream in = getSystemResourceAsStream(name + ".class")) {
                byte[] bytes = in.readAllBytes();
                return defineClass(name, bytes, 0, bytes.length);
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }
    }

    static void show(String label, LinkageError error) {
        System.out.println(label + ": " + error.toString().replaceAll("@[0-9a-f]+", "@").replace("LoaderConstraints$", ""));
    }

    public static void main(String[] args) throws Exception {
        new Token();
        for (String simple : List.of("Calls", "Reads", "LoadsLater", "Overrides", "Implements")) {
            String name = "LoaderConstraints$" + simple;
            try {
                ((Runnable) Class.forName(name, true, new ChildFirst(name)).getConstructor().newInstance()).run();
                System.out.println(simple + ": no error");
            } catch (LinkageError e) {
                show(simple, e);
            }
        }
        ChildFirst loader = new ChildFirst("");
        loader.define(Token.class.getName());
        try {
            loader.define(Token.class.getName());
        } catch (LinkageError e) {
            show("defined twice", e);
        }
    }
}
