// The library's loops that compiled code hands to routines, at every small length and alignment.
// expect-jit: inline java.math.BigInteger.multiplyToLen inlined java.math.BigInteger.implMultiplyToLen: it is an intrinsic
// expect-jit: inline java.math.BigInteger.montgomerySquare inlined java.math.BigInteger.implMontgomerySquare: it is an intrinsic
// expect-jit: inline java.lang.String.compareTo inlined java.lang.StringLatin1.compareTo: it is an intrinsic
// expect-jit: inline java.lang.StringLatin1.toChars inlined java.lang.StringLatin1.inflate: it is an intrinsic
// expect-jit: inline sun.security.provider.SHA2.implCompress inlined sun.security.provider.SHA2.implCompress0: it is an intrinsic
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
        return Arrays.hashCode(new int[] {a.compareTo(b), b.compareTo(a), a.indexOf(rare, from), a.indexOf(tail), a.indexOf(tail + rare, from),
                new StringBuilder(200).append(a).indexOf(tail, from), a.hashCode(), Arrays.hashCode(b.toCharArray()), (a + "€").substring(0, at).hashCode(),
                new String(a.getBytes(UTF_8), UTF_8).hashCode(), Arrays.hashCode(bytes.array()), bytes.position(), Arrays.mismatch(letters, b.toCharArray()),
                Arrays.compare(a.chars().asLongStream().toArray(), b.chars().asLongStream().toArray())});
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
        for (Checksum sum : List.of(new CRC32(), new CRC32C())) {
            check("checksum", 6000, round -> {
                sum.update(data, round % 19, round % 300);
                sum.update(round);
                return (int) sum.getValue();
            });
        }
        for (String name : List.of("SHA-1", "SHA-224", "SHA-256", "SHA-384", "SHA-512")) {
            MessageDigest digest = MessageDigest.getInstance(name);
            check(name, 1500, round -> {
                digest.update(data, round % 19, round % 400);
                return Arrays.hashCode(digest.digest());
            });
        }
    }
}
