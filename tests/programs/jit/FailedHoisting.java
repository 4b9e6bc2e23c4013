// Once a check has failed ahead of its loop, unchanging tests of longs and doubles stay inside the counted loop.
// expect-jit: deopt FailedHoisting.sum
public class FailedHoisting {
    static int sum(int[] values, long wide, double real, int[] rare) {
        int sum = 0;
        for (int i = 0; i < values.length; i++) {
            if (wide < 1L << 40) return -1;
            if (real < 0.25) return -2;
            if (i > 2 && values[i] > 0) sum += rare[0];
            sum += values[i];
        }
        return sum;
    }

    public static void main(String[] args) {
        int[] ones = new int[40], zeros = new int[40], rare = {3};
        java.util.Arrays.fill(ones, 1);
        long total = 0;
        for (int i = 0; i < 60_000; i++) {
            total += i > 20_000 && i % 50 == 0 ? sum(zeros, 1L << 41, 0.5, null) : sum(ones, 1L << 41, 0.5, rare);
        }
        System.out.println(total + " " + sum(ones, 5, 0.5, rare) + " " + sum(ones, 1L << 41, 0.125, rare));
    }
}
