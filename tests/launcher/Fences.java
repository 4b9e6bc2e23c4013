// Methods whose machine code must order memory. Emulation would run them well without, so the test reads the code.
public class Fences {
    static class Plain { int number; }
    static class Frozen implements Cloneable {
        final int[] numbers;
        Frozen(int number) { numbers = new int[20]; numbers[0] = number; }
        Frozen copy() throws CloneNotSupportedException { return (Frozen) clone(); }
    }

    static volatile int flag;
    static Object shared;
    static final Frozen ORIGINAL = new Frozen(0);

    static int load() { return flag; }
    static void store(int value) { flag = value; }
    static void allocate() { shared = new Plain(); }
    static void construct(int number) { shared = new Frozen(number); }
    static void fenced(int number) {
        Plain plain = new Plain();
        plain.number = number;
        java.lang.invoke.VarHandle.storeStoreFence();
        shared = plain;
    }
    static void copy() throws CloneNotSupportedException { shared = ORIGINAL.copy(); }

    public static void main(String[] args) throws Exception {
        for (int i = 0; i < 50_000; i++) { store(load() + 1); allocate(); construct(i); fenced(i); copy(); }
        System.out.println("on " + System.getProperty("os.arch"));
    }
}
