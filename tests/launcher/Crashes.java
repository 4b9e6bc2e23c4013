// Ends in a fatal signal, in the way that its argument names.
public class Crashes {
    static native void fail(char how);

    public static void main(String[] args) {
        System.loadLibrary("Crashes");
        fail(args[0].charAt(0));
    }
}
