// Touching the part that a mapped file has lost throws, sooner or later, and the mapping works once the file regrows.
import java.io.*;
import java.nio.*;
import java.nio.channels.FileChannel.MapMode;
import java.util.function.LongSupplier;
import java.util.stream.IntStream;

public class ShrunkenFile {
    static final int SIZE = 4 << 20, LOST = 1 << 20;
    static volatile long result;
    static volatile Object kept;

    static String outcome(LongSupplier access) {
        try {
            result = access.getAsLong();
            // The error comes when Java code next needs the VM, for one of these or the other.
            Thread.yield();
            for (int i = 1; i < 4; i++) kept = new int[i][i];
            return "nothing";
        } catch (InternalError e) {
            return e.getClass().getName();
        }
    }

    static int sum(ByteBuffer buffer, int end) {
        int sum = 0;
        for (int i = 0; i < end; i += 512) sum += buffer.get(i);
        return sum;
    }

    public static void main(String[] args) throws Exception {
        // The VM's own handler must survive being put aside for a while.
        var bus = new sun.misc.Signal("BUS");
        sun.misc.Signal.handle(bus, sun.misc.Signal.handle(bus, signal -> { }));
        File path = File.createTempFile("shrunken", null);
        try (RandomAccessFile file = new RandomAccessFile(path, "rw")) {
            path.delete();
            file.setLength(SIZE);
            ByteBuffer shared = file.getChannel().map(MapMode.READ_WRITE, 0, SIZE).put(0, (byte) 1);
            ByteBuffer readOnly = file.getChannel().map(MapMode.READ_ONLY, 0, SIZE);
            ByteBuffer own = file.getChannel().map(MapMode.PRIVATE, 0, SIZE);
            for (int i = 0; i < 300; i++) sum(shared, LOST);
            file.setLength(LOST);

            System.out.println("what is left: " + outcome(() -> sum(shared, LOST)));
            for (int round = 0; round < 2; round++) {
                System.out.println("read: " + outcome(() -> readOnly.getLong(LOST - 3)));
                System.out.println("write: " + outcome(() -> shared.putInt(LOST, 7).limit()));
                System.out.println("hot loop: " + outcome(() -> sum(shared, SIZE)));
                System.out.println("copy: " + outcome(() -> shared.get(0, new byte[SIZE]).limit()));
            }
            own.put(0, (byte) 5);
            for (int round = 0; round < 2; round++) System.out.println("private: " + outcome(() -> own.get(LOST)));
            System.out.println("zeros without an error: " + IntStream.range(0, 3).parallel().mapToLong(thread -> IntStream.range(0, 200)
                    .filter(i -> outcome(() -> shared.get(LOST)).equals("nothing")).count()).sum());
            System.out.println("threads: " + IntStream.range(0, 4).parallel()
                    .mapToObj(i -> outcome(() -> shared.get(LOST + (i << 18)))).toList());

            file.setLength(SIZE);
            for (int i = LOST; i < SIZE; i += 512) shared.put(i, (byte) 2);
            file.seek(LOST);
            System.out.println("regrown: " + sum(readOnly, SIZE) + " " + file.read() + " " + own.get(0) + " " + own.get(LOST));
        }
    }
}
