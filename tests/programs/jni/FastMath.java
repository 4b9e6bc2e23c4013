// Loading a library leaves Java's arithmetic as it was.
// release: 25
public class FastMath {
    static volatile double tiny = Double.MIN_NORMAL;

    public static void main(String[] args) {
        System.loadLibrary("FastMath");
        System.out.println(Double.doubleToRawLongBits(tiny / 4));
    }
}
