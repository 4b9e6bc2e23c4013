// Hot virtual calls, interface calls and type tests see one receiver class, then two, then many, then null.
// expect-jit: cache CallSiteShapes.*
// expect-jit: deopt CallSiteShapes.*

public class CallSiteShapes {
    interface Sized { int size(); default int twice() { return 2 * size(); } }
    interface Marked { }
    abstract static class Shape implements Sized { int n = 3; abstract long area(long scale, double bias); }
    static class Square extends Shape { long area(long s, double b) { return n * n * s; } public int size() { return 4; } }
    static class Line extends Shape implements Marked { long area(long s, double b) { return (long) b; } public int size() { return 1; } }
    static class Cube extends Square { long area(long s, double b) { return 6 * super.area(s, b); } public int twice() { return -1; } }
    static class Tile extends Square implements Marked { Tile() { n = 11; } }
    static class Locked extends Line { synchronized long area(long s, double b) { return Thread.holdsLock(this) ? s : 0; } }
    static class Faulty extends Cube { public int size() { throw new IllegalStateException(); } }

    static long visit(Shape shape, int i) {
        Sized sized = shape;
        long r = shape.area(i, i * 0.25) + sized.size() + sized.twice();
        if (shape instanceof Marked) r ^= 0x55;
        if (shape instanceof Square s) r += s.n;
        return r;
    }
    static void phase(int count, Shape... shapes) {
        long sum = 0;
        int failures = 0;
        for (int i = 0; i < count; i++) {
            try { sum = sum * 31 + visit(shapes[i % shapes.length], i); } catch (NullPointerException | IllegalStateException e) { failures++; }
        }
        print(shapes.length, "receivers", sum, failures);
    }

    public static void main(String[] args) {
        phase(1_000_000, new Square());
        phase(1_000_000, new Square(), new Line());
        phase(1_000_000, new Square(), new Line(), new Cube());
        phase(1_000_000, new Square(), new Line(), new Cube(), new Tile(), new Locked());
        phase(20_000, new Tile(), null, new Faulty());
        phase(1_000_000, new Cube());
    }

    static void print(Object... parts) {
        StringBuilder line = new StringBuilder();
        for (Object part : parts) line.append(line.length() == 0 ? "" : " ").append(part);
        System.out.println(line);
    }
}
