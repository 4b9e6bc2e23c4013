// Spends 70, 20 and 10 percent of its time in three methods, of which `twenty` is a leaf that gets inlined.
// Every step waits for the one before, so steps cost the same wherever they are.
public class Split {
    static long seventy(long x) {
        for (int i = 0; i < 700; i++) x = (x ^ x >>> 29) * 0x9E3779B97F4A7C15L;
        return x;
    }

    static long twenty(long x) {
        for (int i = 0; i < 200; i++) x = (x ^ x >>> 29) * 0x9E3779B97F4A7C15L;
        return x;
    }

    static long ten(long x) {
        for (int i = 0; i < 100; i++) x = (x ^ x >>> 29) * 0x9E3779B97F4A7C15L;
        return twenty(x);
    }

    public static void main(String[] args) {
        long x = 1;
        for (int round = Integer.parseInt(args[0]); round > 0; round--) x = ten(seventy(x));
        System.out.println(x);
    }
}
