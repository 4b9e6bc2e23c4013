// Code compiled while a class was being initialised stops working once that initialiser has failed.
// expect-jit: compile HotPoisonedClass.read
import java.util.*;
import java.util.function.*;

public class HotPoisonedClass {
    static final int CALLS = 100_000;
    static Doomed survivor;

    static class Doomed {
        static final int CONSTANT = Integer.parseInt("3");
        static int field = 2;
        int own = 5;
        static int one() { return 1; }
        int viaInstance() { return own; }
        int staticViaInstance() { return own + field; }
        static {
            survivor = new Doomed();
            for (IntSupplier use : uses()) {
                long sum = 0;
                for (int i = 0; i < CALLS; i++) sum += use.getAsInt();
                System.out.println("while initialising " + sum);
            }
            if (field == 2) throw new IllegalStateException("failed");
        }
    }

    static int call() { return Doomed.one(); }
    static int read() { return Doomed.field; }
    static int constant() { return Doomed.CONSTANT; }
    static int write() { Doomed.field = 2; return 1; }
    static int create() { return new Doomed().own; }
    static int instance() { return survivor.viaInstance(); }
    static int indirect() { return survivor.staticViaInstance(); }

    static List<IntSupplier> uses() {
        return List.of(HotPoisonedClass::call, HotPoisonedClass::read, HotPoisonedClass::constant, HotPoisonedClass::write,
                HotPoisonedClass::create, HotPoisonedClass::instance);
    }

    static class LateFailure { static int value = 1 / Integer.parseInt("0"); }

    static int rarely(int i) { return i < CALLS ? i : LateFailure.value; }

    static void tally(IntSupplier use, int calls) {
        Map<String, Integer> outcomes = new TreeMap<>();
        for (int i = 0; i < calls; i++) {
            String outcome = "returned";
            try { use.getAsInt(); } catch (LinkageError e) { outcome = e.getClass().getName(); }
            outcomes.merge(outcome, 1, Integer::sum);
        }
        System.out.println(outcomes);
    }

    static int counter;

    public static void main(String[] args) {
        tally(HotPoisonedClass::call, 1);
        for (IntSupplier use : uses()) tally(use, 5_000);
        tally(HotPoisonedClass::indirect, 5_000);
        tally(() -> rarely(counter++), CALLS + 20_000);
    }
}
