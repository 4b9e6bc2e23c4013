// Swings particles on springs, in the style that a JIT is for: small objects, interfaces and array loops.
//
//     bromo -Xexplain examples/Particles.java [STEPS]
public class Particles {
    record Vec(double x, double y) {
        Vec plus(Vec other) { return new Vec(x + other.x, y + other.y); }
    }

    interface Force { Vec at(double x, double y); }
    record Gravity(double down) implements Force { public Vec at(double x, double y) { return new Vec(0, -down); } }
    record Spring(double k) implements Force { public Vec at(double x, double y) { return new Vec(-k * x, -k * y); } }

    static void accelerate(Force[] forces, double[] x, double[] y, double[] dx, double[] dy) {
        for (int i = 0; i < x.length; i++) {
            Vec speed = new Vec(dx[i], dy[i]);
            for (Force force : forces) speed = speed.plus(force.at(x[i], y[i]));
            dx[i] = speed.x();
            dy[i] = speed.y();
        }
    }

    static void move(double[] place, double[] speed) {
        for (int i = 0; i < place.length; i++) place[i] += speed[i];
    }

    public static void main(String[] args) {
        int steps = args.length > 0 ? Integer.parseInt(args[0]) : 100_000, count = 1000;
        double[] x = new double[count], y = new double[count], dx = new double[count], dy = new double[count];
        for (int i = 0; i < count; i++) x[i] = i;
        Force[] forces = {new Gravity(0.001), new Spring(0.0001)};
        for (int step = 0; step < steps; step++) {
            accelerate(forces, x, y, dx, dy);
            move(x, dx);
            move(y, dy);
        }
        System.out.println("The last particle is at " + x[count - 1] + ", " + y[count - 1]);
    }
}
