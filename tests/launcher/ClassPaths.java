import java.io.*;
import java.nio.file.*;
import java.util.*;
import java.util.concurrent.*;
import java.util.jar.*;
import java.util.zip.*;

/** With an argument, writes a class path in which packages are split, shadowed, versioned and sealed. Without, loads it. */
public class ClassPaths {
    /** An empty class whose superclass tells which copy it is. */
    static byte[] classFile(String name, String parent) throws IOException {
        var bytes = new ByteArrayOutputStream();
        var out = new DataOutputStream(bytes);
        out.writeLong(0xCAFEBABE00000034L);
        out.writeShort(5);
        for (int index : new int[] {1, 3}) {
            out.writeByte(1);
            out.writeUTF(index == 1 ? name : parent);
            out.writeByte(7);
            out.writeShort(index);
        }
        for (int word : new int[] {0x21, 2, 4, 0, 0, 0, 0}) out.writeShort(word);
        return bytes.toByteArray();
    }

    static void jar(String file, String prefix, String attribute, String parent, String entries) throws IOException {
        var manifest = new Manifest(new ByteArrayInputStream(("Manifest-Version: 1.0\n" + attribute + "\n").getBytes()));
        try (var raw = new FileOutputStream(file)) {
            raw.write(prefix.getBytes());
            try (var out = new JarOutputStream(raw, manifest)) {
                for (String name : entries.split(" ")) {
                    String plain = name.replace("META-INF/versions/11/", "");
                    byte[] bytes = classFile(plain, plain.equals(name) ? parent : "java/lang/Thread");
                    var entry = new ZipEntry(name + ".class");
                    if (name.endsWith("Stored")) {
                        var checksum = new CRC32();
                        checksum.update(bytes);
                        entry.setMethod(ZipEntry.STORED);
                        entry.setSize(bytes.length);
                        entry.setCrc(checksum.getValue());
                    }
                    out.putNextEntry(entry);
                    out.write(bytes);
                }
            }
        }
    }

    static void write() throws IOException {
        Files.createDirectories(Path.of("folder/p"));
        for (String name : List.of("p/InFolder", "p/Shadowed")) {
            Files.write(Path.of("folder", name + ".class"), classFile(name, "java/lang/Number"));
        }
        jar("a.jar", "", "Multi-Release: true\nClass-Path: named.jar", "java/lang/Object",
                "p/A p/B p/Shadowed p/Twice p/Stored META-INF/versions/11/p/New p/New p/Old META-INF/versions/11/p/Old");
        jar("named.jar", "#!/bin/sh\n", "Implementation-Title: named", "java/lang/Error", "p/C p/D p/Twice q/A q/B");
        jar("sealed.jar", "", "Sealed: true", "java/lang/Object", "s/A s/B p/Sealed p/AlsoSealed");
        jar("signed.jar", "", "X: y", "java/lang/Object", "g/A g/B g/C");
        jar("orphans.jar", "", "X: y", "q/Missing", "q/Orphan");
        var racers = new StringJoiner(" ");
        for (int i = 0; i < 200; i++) racers.add("r/R" + i);
        jar("last.jar", "", "X: y", "java/lang/Exception", "p/Twice p/E p/F s/C s/D g/D g/E " + racers);
    }

    public static void main(String[] arguments) throws Exception {
        if (arguments.length > 0) {
            write();
            return;
        }
        String names = "p.A p.B p.InFolder p.Shadowed p.Stored p.New p.Old p.C p.D p.E p.F p.Twice q.A q.B s.A s.B s.C s.D"
                + " p.Sealed p.AlsoSealed g.A g.B g.C g.D g.E q.Orphan p.Missing p.Late"
                + " com.sun.source.tree.Tree com.sun.source.tree.IfTree com.sun.source.tree.Missing";
        for (String name : names.split(" ")) {
            if (name.equals("p.Late")) Files.write(Path.of("folder/p/Late.class"), classFile("p/Late", "java/lang/Object"));
            try {
                Class<?> found = Class.forName(name);
                System.out.println(name + " " + found.getSuperclass() + " " + found.getModule().getName() + " "
                        + found.getProtectionDomain().getCodeSource().getLocation() + " " + (found.getSigners() != null)
                        + " " + found.getPackage().getImplementationTitle());
            } catch (Exception | LinkageError error) {
                System.out.println(name + " " + error);
            }
        }
        Files.delete(Path.of("folder/p/Late.class"));

        var together = new CyclicBarrier(2);
        var other = new FutureTask<Void>(() -> {
            for (int i = 0; i < 200; i++) {
                together.await();
                ClassLoader.getSystemClassLoader().loadClass("r.R" + i);
            }
            return null;
        });
        new Thread(other).start();
        for (int i = 0; i < 200; i++) {
            together.await(60, TimeUnit.SECONDS);
            Class.forName("r.R" + i);
        }
        other.get();
    }
}
