// Reads an HPROF file to its end, and prints how many byte[] the list in the static field Load.LEAK holds.
import java.nio.ByteBuffer;
import java.nio.file.*;
import java.util.*;

public class ReadDump {
    static final int OBJECT = 2, BYTE = 8;
    static final int[] SIZES = { 0, 0, 8, 0, 1, 2, 4, 8, 1, 2, 4, 8 };
    static final Map<Integer, Integer> ROOT_SIZES = Map.of(0xFF, 8, 1, 16, 2, 16, 3, 16, 4, 12, 5, 8, 6, 12, 7, 8, 8, 16);

    record Field(String name, int type) { }
    record Instance(long type, ByteBuffer values) { }

    static final Map<Long, String> names = new HashMap<>();
    static final Map<Long, List<Field>> fields = new HashMap<>();
    static final Map<Long, Instance> instances = new HashMap<>();
    static final Map<Long, ByteBuffer> objectArrays = new HashMap<>();
    static final Set<Long> byteArrays = new HashSet<>();
    static long list;

    public static void main(String[] args) throws Exception {
        ByteBuffer in = ByteBuffer.wrap(Files.readAllBytes(Path.of(args[0])));
        if (!text(take(in, 19)).equals("JAVA PROFILE 1.0.2\0") || in.getInt() != 8) throw new AssertionError("header");
        take(in, 8);
        int tag = 0;
        while (in.hasRemaining()) {
            tag = in.get();
            ByteBuffer body = take(in, take(in, 8).getInt(4));
            if (tag == 1) names.put(body.getLong(), text(body));
            while (tag == 0x1C && body.hasRemaining()) item(body);
        }
        if (tag != 0x2C) throw new AssertionError("no end record");
        Instance found = instances.get(list);
        for (Field field : fields.get(found.type)) {
            ByteBuffer value = take(found.values, SIZES[field.type]);
            if (!field.name.equals("elementData")) continue;
            int count = 0;
            for (ByteBuffer array = objectArrays.get(value.getLong()); array.hasRemaining(); )
                if (byteArrays.contains(array.getLong())) count++;
            System.out.println("arrays " + count);
        }
    }

    static void item(ByteBuffer in) {
        int tag = in.get() & 0xFF;
        if (ROOT_SIZES.containsKey(tag)) { take(in, ROOT_SIZES.get(tag)); return; }
        long id = take(in, 12).getLong();
        switch (tag) {
            case 0x20 -> {
                take(in, 6 * 8 + 4 + 2);
                for (int left = in.getShort(); left > 0; left--) {
                    String name = names.get(in.getLong());
                    ByteBuffer value = take(in, SIZES[in.get()]);
                    if (name.equals("LEAK")) list = value.getLong();
                }
                fields.put(id, new ArrayList<>());
                for (int left = in.getShort(); left > 0; left--) fields.get(id).add(new Field(names.get(in.getLong()), in.get()));
            }
            case 0x21 -> instances.put(id, new Instance(in.getLong(), take(in, in.getInt())));
            case 0x22 -> objectArrays.put(id, take(in, take(in, 12).getInt() * SIZES[OBJECT]));
            case 0x23 -> {
                int length = in.getInt(), type = in.get();
                take(in, length * SIZES[type]);
                if (type == BYTE) byteArrays.add(id);
            }
            default -> throw new AssertionError("tag " + tag);
        }
    }

    static ByteBuffer take(ByteBuffer in, int size) {
        ByteBuffer part = in.slice(in.position(), size);
        in.position(in.position() + size);
        return part;
    }

    static String text(ByteBuffer in) {
        return java.nio.charset.StandardCharsets.UTF_8.decode(in).toString();
    }
}
