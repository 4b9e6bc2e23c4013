// javac: -g

// Passes objects of each kind that a trace can show, twice, with a collection in between.
public class Values {
    enum Colour { RED, GREEN { } }
    record Point(int x, char label, boolean isSet) {}
    record Path(Point start, Path rest) {}

    static Object show(Object value) {
        Object same = value;
        return same;
    }

    public static void main(String[] args) {
        Path path = new Path(new Point(-1, 'é', true), new Path(null, new Path(null, null)));
        Object[] all = {127, 127, 128, 128, 2.5f, Colour.GREEN, path, new String("a"), new int[3], new Object()};
        for (Object value : all) show(value);
        System.gc();
        show(all[3]);
        System.out.println(new Object().hashCode());
    }
}
