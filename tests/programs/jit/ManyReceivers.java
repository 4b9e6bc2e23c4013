// Hot calls with many receivers inline each frequent method once, and stay right when other receivers come.
// expect-jit: inline ManyReceivers.areas inlined ManyReceivers$A.area for ManyReceivers$A
// expect-jit: inline ManyReceivers.areas inlined ManyReceivers$E.area for ManyReceivers$E
// expect-jit: inline ManyReceivers.costs inlined ManyReceivers$Shape.cost for ManyReceivers$Shape
// expect-jit: inline ManyReceivers.names inlined ManyReceivers$Named.name for ManyReceivers$Named
// expect-jit: inline ManyReceivers.sizes inlined ManyReceivers$Plain.size for ManyReceivers$Plain
// expect-jit: inline ManyReceivers.skewed inlined ManyReceivers$G.area for ManyReceivers$G
public class ManyReceivers {
    interface Named { default int name() { return 11; } }
    interface Sized { int size(); }

    /** Supplies an interface's method without implementing the interface. */
    static class Plain { int size = 4; public int size() { return size; } }

    abstract static class Shape extends Plain implements Named, Sized {
        int side = 3;
        int cost() { return side + 1; }
        abstract int area(int k);
    }

    static class A extends Shape { int area(int k) { return side * k; } }
    static class B extends Shape { int area(int k) { return side + k; } }
    static class C extends Shape { int area(int k) { return side ^ k; } }
    static class D extends Shape { int area(int k) { return side - k; } }
    static class E extends Shape { int area(int k) { return side | k; } }
    static class F extends Shape { int area(int k) { return side & k; } }
    static class G extends Shape { int area(int k) { return k + 7; } }

    static class Odd extends A {
        @Override int cost() { return -5; }
        @Override public int name() { return -7; }
        @Override public int size() { return -9; }
    }

    static class Stranger implements Named, Sized { public int size() { return 100; } }

    static int areas(Shape[] all) { int sum = 0; for (Shape it : all) sum += it.area(sum); return sum; }
    static int skewed(Shape[] all) { int sum = 0; for (Shape it : all) sum += it.area(sum); return sum; }
    static int costs(Shape[] all) { int sum = 0; for (Shape it : all) sum = sum * 3 + it.cost(); return sum; }
    static int names(Named[] all) { int sum = 0; for (Named it : all) sum = sum * 3 + it.name(); return sum; }
    static int sizes(Sized[] all) { int sum = 0; for (Sized it : all) sum = sum * 3 + it.size(); return sum; }

    public static void main(String[] args) {
        Shape[] kinds = {new A(), new B(), new C(), new D(), new E(), new F(), new G(), new Odd()};
        Shape[] five = new Shape[100], mostlyLast = new Shape[100];
        Named[] named = new Named[100];
        Sized[] sized = new Sized[100];
        for (int i = 0; i < 100; i++) {
            five[i] = kinds[i % 5];
            mostlyLast[i] = kinds[Math.min(i, 6)];
            named[i] = five[i];
            sized[i] = kinds[i % 3];
        }
        for (int phase = 0; phase < 4; phase++) {
            long sum = 0;
            for (int round = 0; round < 300; round++) {
                try {
                    sum = sum * 31 + areas(five) + skewed(mostlyLast) + costs(five) + names(named) + sizes(sized);
                } catch (NullPointerException e) {
                    sum += e.getStackTrace()[0].getMethodName().length();
                }
            }
            System.out.println(sum);
            if (phase == 0) named[7] = (Named) (sized[7] = five[7] = mostlyLast[7] = kinds[7]);
            if (phase == 1) named[9] = (Named) (sized[9] = new Stranger());
            if (phase == 2) sized[50] = null;
        }
    }
}
