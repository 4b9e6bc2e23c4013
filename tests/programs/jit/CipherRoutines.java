// The ciphers that compiled code hands to routines, in pieces of odd lengths, at odd offsets and with overlaps.
// expect-jit: inline com.sun.crypto.provider.CounterMode.crypt inlined com.sun.crypto.provider.CounterMode.implCrypt: it is an intrinsic
// expect-jit: inline com.sun.crypto.provider.CipherBlockChaining.decrypt inlined com.sun.crypto.provider.CipherBlockChaining.implDecrypt: it is an intrinsic
// expect-jit: inline com.sun.crypto.provider.GHASH.update inlined com.sun.crypto.provider.GHASH.processBlocks: it is an intrinsic
import java.security.spec.AlgorithmParameterSpec;
import java.util.*;
import javax.crypto.Cipher;
import javax.crypto.spec.*;

public class CipherRoutines {
    static final Random RANDOM = new Random(3);

    /** Ones at the end make a counter carry. */
    static byte[] bytes(int length, int ones) {
        byte[] bytes = new byte[length];
        RANDOM.nextBytes(bytes);
        Arrays.fill(bytes, length - Math.min(ones, length), length, (byte) -1);
        return bytes;
    }

    static AlgorithmParameterSpec parameters(String name) {
        if (name.contains("ECB")) return null;
        if (name.contains("GCM")) return new GCMParameterSpec(128, bytes(RANDOM.nextBoolean() ? 12 : 1 + RANDOM.nextInt(40), 0));
        if (name.equals("ChaCha20")) return new ChaCha20ParameterSpec(bytes(12, 0), RANDOM.nextInt(-9, 9));
        return new IvParameterSpec(name.contains("Poly") ? bytes(12, 0) : bytes(name.startsWith("DES") ? 8 : 16, RANDOM.nextInt(17)));
    }

    /** In several updates between two arrays, or at once within one. */
    static byte[] run(Cipher cipher, byte[] text, boolean hasHeader) throws Exception {
        int from = RANDOM.nextInt(40), start = RANDOM.nextInt(3) == 0 ? from : RANDOM.nextInt(40), to = start, end = from + text.length;
        byte[] input = new byte[text.length + 100], output = RANDOM.nextInt(3) == 0 ? input : new byte[input.length];
        System.arraycopy(text, 0, input, from, text.length);
        if (hasHeader) cipher.updateAAD(new byte[37]);
        for (int pieces = input == output ? 0 : RANDOM.nextInt(4); pieces > 0; pieces--) {
            int length = RANDOM.nextInt(Math.min(end - from, RANDOM.nextBoolean() ? 20 : 2000) + 1);
            to += cipher.update(input, from, length, output, to);
            from += length;
        }
        return Arrays.copyOfRange(output, start, to + cipher.doFinal(input, from, end - from, output, to));
    }

    public static void main(String[] args) throws Exception {
        // DES comes last, since it shares the modes' code and has no routine.
        for (String name : List.of("AES/ECB/PKCS5Padding", "AES/CBC/PKCS5Padding", "AES/CTR/NoPadding", "AES/CFB/NoPadding", "AES/GCM/NoPadding",
                "ChaCha20", "ChaCha20-Poly1305", "DES/CBC/PKCS5Padding", "DES/CTR/NoPadding")) {
            Cipher sealer = Cipher.getInstance(name), opener = Cipher.getInstance(name);
            String kind = name.split("[/-]")[0];
            boolean hasHeader = name.contains("GCM") || name.contains("Poly");
            long sum = 0;
            int restored = 0;
            for (int round = 0; round < (kind.equals("DES") ? 30 : 700); round++) {
                var key = new SecretKeySpec(bytes(kind.equals("AES") ? 16 + round % 3 * 8 : kind.equals("DES") ? 8 : 32, 0), kind);
                AlgorithmParameterSpec parameters = parameters(name);
                // Runs of ones make the authenticators' carries travel.
                byte[] plain = bytes(RANDOM.nextInt(round % 16 == 0 ? 3000 : 150), round % 4 * 40);
                sealer.init(Cipher.ENCRYPT_MODE, key, parameters);
                opener.init(Cipher.DECRYPT_MODE, key, parameters);
                byte[] sealed = run(sealer, plain, hasHeader);
                sum = sum * 31 + Arrays.hashCode(sealed);
                if (Arrays.equals(plain, run(opener, sealed, hasHeader))) restored++;
            }
            System.out.println(name + " " + sum + " " + restored);
        }
    }
}
