// The library's loops that compiled code hands to routines, at every small length and alignment.
// expect-jit: inline java.math.BigInteger.multiplyToLen inlined java.math.BigInteger.implMultiplyToLen: it is an intrinsic
// expect-jit: inline java.math.BigInteger.montgomerySquare inlined java.math.BigInteger.implMontgomerySquare: it is an intrinsic
// expect-jit: inline java.lang.String.compareTo inlined java.lang.StringLatin1.compareTo: it is an intrinsic
// expect-jit: inline java.lang.StringLatin1.toChars inlined java.lang.StringLatin1.inflate: it is an intrinsic
// expect-jit: inline sun.security.provider.DigestBase.implCompressMultiBlock inlined sun.security.provider.DigestBase.implCompressMultiBlock0: it is an intrinsic
// expect-jit: inline java.util.Base64$Decoder.decode0 inlined java.util.Base64$Decoder.decodeBlock: it is an intrinsic
// expect-jit: inline jdk.internal.misc.Unsafe.copyMemory inlined jdk.internal.misc.Unsafe.copyMemory0: it is an intrinsic
import static java.nio.charset.StandardCharsets.*;

import java.math.BigInteger;
import java.nio.*;
import java.security.*;
import java.util.*;
import java.util.zip.*;

public class LibraryRoutines {
    interface Trial { int run(int round) throws Exception; }

    static final Random RANDOM = new Random(5);

    static void check(String name, int rounds, Trial trial) throws Exception {
        long sum = 0;
        for (int round = 0; round < rounds; round++) sum = sum * 1_000_003 + trial.run(round);
        System.out.println(name + " " + sum);
    }

    /** Long runs of ones and zeros make carries travel. */
    static BigInteger number(int bits) {
        BigInteger all = BigInteger.ONE.shiftLeft(bits).subtract(BigInteger.ONE), few = new BigInteger(RANDOM.nextInt(bits + 1), RANDOM);
        return switch (RANDOM.nextInt(4)) { case 0 -> all.xor(few); case 1 -> few.setBit(bits); default -> new BigInteger(bits, RANDOM); };
    }

    /** Few letters, so that near matches are common. */
    static char[] letters(int length, String alphabet) {
        char[] letters = new char[length];
        for (int i = 0; i < length; i++) letters[i] = alphabet.charAt(RANDOM.nextInt(RANDOM.nextInt(12) == 0 ? alphabet.length() : 2));
        return letters;
    }

    static int text(int round, String alphabet) {
        char[] letters = letters(round % 131, alphabet);
        String a = new String(letters);
        int at = RANDOM.nextInt(letters.length + 1), from = RANDOM.nextInt(-2, letters.length + 3);
        String b = a.substring(0, at) + new String(letters(RANDOM.nextInt(3), alphabet)), tail = a.substring(at, Math.min(at + 9, a.length()));
        char rare = alphabet.charAt(alphabet.length() - 1);
        ByteBuffer bytes = ByteBuffer.allocate(RANDOM.nextInt(150));
        (round % 2 == 0 ? UTF_8 : ISO_8859_1).newEncoder().encode(CharBuffer.wrap(letters, at, letters.length - at), bytes, true);
        return Arrays.hashCode(new int[] {a.compareTo(b), b.compareTo(a), a.indexOf(rare, from), a.indexOf(tail), a.indexOf(tail + rare, from), a.indexOf("aaa", from), a.indexOf(a.substring(at)),
                new StringBuilder(200).append(a).indexOf(tail, from), a.hashCode(), Arrays.hashCode(b.toCharArray()), (a + "€").substring(0, at).hashCode(),
                new String(a.getBytes(UTF_8), UTF_8).hashCode(), Arrays.hashCode(bytes.array()), bytes.position(), Arrays.mismatch(letters, b.toCharArray()),
                Arrays.compare(a.chars().asLongStream().toArray(), b.chars().asLongStream().toArray())});
    }

    /** Half of the texts are damaged, and a decoder must leave the rest of its target alone. */
    static int base64(int round, byte[] data) {
        Base64.Encoder encoder = List.of(Base64.getEncoder(), Base64.getUrlEncoder(), Base64.getMimeEncoder()).get(round % 3);
        byte[] text = (round % 5 == 0 ? encoder.withoutPadding() : encoder).encode(data), target = new byte[data.length + 40];
        if (text.length > 0 && RANDOM.nextBoolean()) text[RANDOM.nextInt(text.length)] = (byte) "=\n+/-_\u00c1@[`{:".charAt(RANDOM.nextInt(12));
        try {
            int count = List.of(Base64.getDecoder(), Base64.getUrlDecoder(), Base64.getMimeDecoder()).get(round % 3).decode(text, target);
            return count + Arrays.hashCode(text) + Arrays.hashCode(target);
        } catch (IllegalArgumentException refused) {
            return refused.getMessage().hashCode();
        }
    }

    public static void main(String[] args) throws Exception {
        check("multiply", 6000, round -> number(33 + round % 700).multiply(number(33 + RANDOM.nextInt(500))).hashCode());
        check("square", 6000, round -> number(33 + round % 1100).pow(2).hashCode());
        check("divide", 6000, round -> Arrays.hashCode(number(900).divideAndRemainder(number(40 + round % 600).setBit(33))));
        check("shift", 6000, round -> number(round % 900).shiftLeft(RANDOM.nextInt(70)).shiftRight(RANDOM.nextInt(70)).hashCode());
        check("modPow", 600, round -> number(500).modPow(number(40), number(2 + round).setBit(0)).hashCode());
        // Text that is not Latin-1 comes last, since it sends compressing back to the library for good.
        for (String alphabet : List.of("abc", "ab\u007f\u0080ÿ", "a\u0161\u0100\uffff")) check("text", 2500, round -> text(round, alphabet));

        byte[] data = new byte[700];
        RANDOM.nextBytes(data);
        ByteBuffer direct = ByteBuffer.allocateDirect(data.length).put(data);
        for (Checksum sum : List.of(new CRC32(), new CRC32C(), new Adler32())) {
            check("checksum", 6000, round -> {
                sum.update(data, round % 19, round % 300);
                sum.update(round);
                sum.update(direct.slice(round % 23, round % 601));
                return (int) sum.getValue();
            });
        }
        for (String name : List.of("MD2", "MD5", "SHA-1", "SHA-224", "SHA-256", "SHA-384", "SHA-512", "SHA3-224", "SHA3-512")) {
            MessageDigest digest = MessageDigest.getInstance(name);
            check(name, name.equals("MD2") ? 20 : 1500, round -> {
                digest.update(data, round % 19, round % 400);
                digest.update(data, round % 7, round % 301);
                return Arrays.hashCode(digest.digest());
            });
        }
        check("base64", 6000, round -> base64(round, Arrays.copyOf(data, round % 400)));
        check("memory", 6000, round -> {
            int length = round % 150, from = RANDOM.nextInt(70), to = RANDOM.nextInt(70);
            direct.put(to + 200, data, from, length).put(to, direct, from, 2 * length);
            direct.slice(to, 400).asShortBuffer().put(0, direct.slice(from, 400).order(ByteOrder.LITTLE_ENDIAN).asShortBuffer(), 0, length);
            long[] longs = new long[length / 4];
            direct.slice(from, 400).asLongBuffer().get(longs);
            return direct.clear().hashCode() + Arrays.hashCode(longs);
        });
    }
}
