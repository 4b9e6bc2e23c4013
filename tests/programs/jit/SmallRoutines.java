// Sorting, short texts of every length, arrays made by class, and switches of few cases, from compiled code.
import static java.nio.charset.StandardCharsets.*;

import java.lang.reflect.Array;
import java.util.*;

public class SmallRoutines {
    static final double[] ODD = {Double.NaN, -0.0, 0.0, Double.NEGATIVE_INFINITY, Double.MIN_VALUE, -Double.MIN_VALUE};
    static final int[] KEYS = {Integer.MIN_VALUE, Integer.MIN_VALUE + 1, -2, -1, 0, 1, 2, 3, 4, 99, 100, 101, Integer.MAX_VALUE - 1, Integer.MAX_VALUE};

    static long sorted(Random random, int length, boolean hasRuns) {
        int[] ints = new int[length];
        long[] longs = new long[length];
        float[] floats = new float[length];
        double[] doubles = new double[length];
        for (int i = 0; i < length; i++) {
            ints[i] = hasRuns ? i % 700 : (int) (longs[i] = random.nextLong());
            floats[i] = (float) (doubles[i] = i % 9 == 0 ? ODD[random.nextInt(ODD.length)] : ints[i] / 7.0);
        }
        Arrays.sort(ints, length / 9, length - length / 7);
        Arrays.sort(longs);
        Arrays.sort(floats);
        Arrays.sort(doubles);
        return Arrays.hashCode(new int[] {Arrays.hashCode(ints), Arrays.hashCode(longs), Arrays.hashCode(floats), Arrays.hashCode(doubles)});
    }

    static long recoded(int length, int place, char odd) {
        char[] units = new char[length];
        for (int i = 0; i < length; i++) units[i] = i == place ? odd : (char) ('a' + i % 26);
        String text = new String(units);
        return Arrays.hashCode(text.getBytes(UTF_8)) + 3L * Arrays.hashCode(text.toCharArray())
                + 5L * new String(text.getBytes(ISO_8859_1), UTF_8).hashCode() + (text + '\u20ac').hashCode();
    }

    static String made(Class<?> component, int length) {
        try {
            return Array.newInstance(component, length).getClass().getName();
        } catch (RuntimeException e) {
            return e.getClass().getName();
        }
    }

    static int chosen(int key) {
        switch (key) {
            case Integer.MIN_VALUE: return 1;
            case -1, 1: return 2;
            case 0: return 3;
            case 2, 3: return 4;
            case 100: return 5;
            case Integer.MAX_VALUE: return 6;
            default: return 7;
        }
    }

    public static void main(String[] args) {
        Random random = new Random(8);
        long sum = 0;
        for (int round = 0; round < 1_500; round++) sum = sum * 31 + sorted(random, round % 90, false);
        System.out.println(sum + " " + sorted(random, 2_000, true) + " " + sorted(random, 70_000, false));
        for (int length = 0; length < 70; length++) {
            for (int place = -1; place < length; place++) sum = sum * 31 + recoded(length, place, "\u00e9\u0100\u007f".charAt((length + place + 1) % 3));
        }
        System.out.println(sum);
        for (int round = 0; round < 20_000; round++) sum += made(round % 2 == 0 ? String.class : Runnable.class, round % 3).length();
        for (Class<?> component : new Class<?>[] {int[].class, SmallRoutines.class, long.class, void.class, null}) {
            System.out.println(made(component, 1) + " " + made(component, -1));
        }
        for (int round = 0; round < 50_000; round++) sum = sum * 31 + chosen(round % 3 == 0 ? KEYS[round / 3 % KEYS.length] : 100);
        System.out.println(sum);
    }
}
