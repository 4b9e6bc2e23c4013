package library;

import java.lang.reflect.*;
import java.util.*;

/** Defines the classes it has been given, on demand, after asking its parent. */
public class Space extends ClassLoader {
    public final Map<String, byte[]> files = new HashMap<>();

    public Space(Asm... classes) { for (Asm c : classes) add(c); }

    public void add(Asm c) { files.put(c.name.replace('/', '.'), c.toBytes()); }

    @Override protected Class<?> findClass(String name) throws ClassNotFoundException {
        byte[] file = files.get(name);
        if (file == null) throw new ClassNotFoundException(name);
        return defineClass(name, file, 0, file.length);
    }

    /** Initialises a class and calls its static method with the given name. */
    public Object call(String owner, String method, Object... args) throws Exception {
        for (Method m : Class.forName(owner, true, this).getDeclaredMethods())
            if (m.getName().equals(method)) return m.invoke(null, args);
        throw new NoSuchMethodException(method);
    }
}
