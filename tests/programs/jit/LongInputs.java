// flags: -Xmx96m
// Routines cut long inputs into strips. Results must not show the cuts, and a pause can come inside one call.
import static java.nio.charset.StandardCharsets.*;

import java.math.BigInteger;
import java.nio.*;
import java.security.MessageDigest;
import java.util.*;
import java.util.function.*;
import java.util.zip.*;
import javax.crypto.Cipher;
import javax.crypto.spec.*;

public class LongInputs {
    static final int CUT = 1 << 19, LONG = 2 * CUT + 77;
    static volatile boolean isDone;
    static volatile Object kept;

    /** Makes the trial hot on short inputs, and goes back to those so that it is compiled again. */
    static void check(String name, IntBinaryOperator trial) {
        long sum = 0;
        for (int mark : new int[] {5, LONG - 1, 7, 9, CUT - 2, CUT - 1, CUT, 2 * CUT + 1}) {
            for (int i = 0; i < 500; i++) sum = sum * 31 + trial.applyAsInt(40, i % 40);
            sum = sum * 31 + trial.applyAsInt(LONG, mark);
        }
        System.out.println(name + " " + sum);
    }

    static String text(String filler, int length, int mark, String odd) { return filler.repeat(mark) + odd + filler.repeat(length - mark); }

    static byte[] bytes(int length, int mark) { return text("abc", length / 3, mark / 3, "\u00e9").getBytes(ISO_8859_1); }

    static int sum(Checksum sum, byte[] bytes) {
        sum.update(bytes, 1, bytes.length - 1);
        return (int) sum.getValue();
    }

    static int sum(byte[] bytes) { return sum(new CRC32(), bytes); }

    /** A stack trace is taken in a pause. HotSpot makes no such promise. */
    static void pausesInside(String method, Runnable work) throws Exception {
        isDone = false;
        Thread worker = new Thread(() -> { while (!isDone) work.run(); });
        worker.start();
        boolean isSeen = !System.getProperty("java.vm.name").startsWith("Bromo");
        for (int i = 0; i < 20_000 && !isSeen; i++) isSeen = Arrays.stream(worker.getStackTrace()).anyMatch(it -> it.getMethodName().equals(method));
        isDone = true;
        worker.join();
        System.out.println("pauses inside " + method + " " + isSeen);
    }

    public static void main(String[] args) throws Exception {
        Thread collector = new Thread(() -> {
            while (!isDone) {
                System.gc();
                java.util.concurrent.locks.LockSupport.parkNanos(20_000_000);
            }
        });
        collector.start();
        check("search", (length, mark) -> text("a", length, mark, "xyz").indexOf("xyz", 1) + 3 * text("a", length, mark, "x").indexOf('x', 1)
                + 7 * text("\u0100", length, mark, "x").indexOf('x') + 11 * text("\u0100", length, mark, "xyz").indexOf("xyz"));
        check("compare", (length, mark) -> text("a", length, mark, "x").compareTo(text("a", length, mark, "b"))
                + 64 * text("\u0100", length, mark, "x").compareTo(text("\u0100", length, mark, "b"))
                + (text("a", length, mark, "x").equals(text("a", length, mark, "y")) ? 1 : 0)
                + (text("a", length, mark, "x").equals(text("a", length, mark, "x")) ? 2 : 0));
        check("mismatch", (length, mark) -> Arrays.mismatch(bytes(length, mark), bytes(length, length)));
        check("hash", (length, mark) -> text("a", length, mark, "x").hashCode() + Arrays.hashCode(bytes(length, mark)));
        check("checksum", (length, mark) -> sum(bytes(length, mark)) + sum(new CRC32C(), bytes(length, mark)));
        check("recode", (length, mark) -> sum(new String(text("a", length, mark, "\u00e9").toCharArray()).getBytes(UTF_8))
                + new String(text("a", length, mark, "\u0100").toCharArray()).indexOf('\u0100'));
        Cipher counter = Cipher.getInstance("AES/CTR/NoPadding");
        counter.init(Cipher.ENCRYPT_MODE, new SecretKeySpec(new byte[16], "AES"), new IvParameterSpec(new byte[16]));
        MessageDigest digest = MessageDigest.getInstance("SHA-256");
        check("secrets", (length, mark) -> sum(digest.digest(Base64.getDecoder().decode(Base64.getEncoder().encode(counter.update(bytes(length * 3 / 2 + 110, mark)))))));
        check("copy", (length, mark) -> {
            byte[] bytes = bytes(length, mark).clone();
            System.arraycopy(bytes, 1, bytes, 0, bytes.length - 1);
            System.arraycopy(bytes, 0, bytes, 5, bytes.length - 5);
            ByteBuffer direct = ByteBuffer.allocateDirect(bytes.length + 8).put(bytes);
            direct.put(1, direct, 0, bytes.length);
            int[] swapped = new int[bytes.length / 4];
            direct.clear().asIntBuffer().get(swapped);
            return Arrays.hashCode(swapped.clone());
        });
        check("references", (length, mark) -> {
            Object[] objects = new Object[length];
            objects[mark] = mark;
            String[] strings = new String[length];
            objects[mark / 2] = "kept";
            try { System.arraycopy(objects.clone(), 0, strings, 0, length); } catch (ArrayStoreException expected) { return Arrays.asList(strings).indexOf("kept"); }
            return -2;
        });
        BigInteger large = BigInteger.ONE.shiftLeft(40 * CUT).subtract(BigInteger.TEN), small = BigInteger.TEN.pow(30);
        for (int i = 0; i < 3_000; i++) kept = small.multiply(small.shiftLeft(i % 70));
        System.out.println("numbers " + large.shiftLeft(3).multiply(small).shiftRight(5).hashCode());
        isDone = true;
        collector.join();

        long[] longs = new long[2 * CUT];
        ByteBuffer direct = ByteBuffer.allocateDirect(16 * CUT);
        pausesInside("arraycopy", () -> System.arraycopy(longs, 1, longs, 0, longs.length - 1));
        pausesInside("copyMemory0", () -> direct.put(0, direct, 1, direct.capacity() - 1));
    }
}
