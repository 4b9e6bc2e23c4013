// javac: -g

// Loops that one call or one load keeps from being vectorised.
public class Obstacles {
    static double opaque(double x) {
        return x + 1;
    }

    static void work(double[][] rows, double[] out, int[] order) {
        for (int i = 0; i < out.length; i++) out[i] = opaque(out[i]);
        for (int i = 0; i < out.length; i++) out[i] += rows[i][0];
        for (int i = 0; i < out.length; i++) out[i] += out[order[i]];
    }

    public static void main(String[] args) {
        double[][] rows = new double[200][1];
        for (int round = 0; round < 1000; round++) work(rows, new double[200], new int[200]);
    }
}
