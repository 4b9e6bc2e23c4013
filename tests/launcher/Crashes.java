// Ends in a fatal signal, in the way that its argument names, after a compilation and a deoptimization.
public class Crashes {
    static native void fail(char how);

    static int length(String text) {
        return text == null ? 0 : text.length();
    }

    public static void main(String[] args) {
        System.loadLibrary("Crashes");
        for (int i = 0; i < 10_000; i++) length(args[0]);
        length(null);
        fail(args[0].charAt(0));
    }
}
