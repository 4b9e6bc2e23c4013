// A call that was rare at first, and a receiver that was, become the usual ones. The code finds out and is replaced.
// flags: -XX:CompileCommand=quiet -XX:CompileCommand=dontinline,ChangedPhase::run
// expect-jit: inline ChangedPhase.run not inlined ChangedPhase.mix: the call is rarely made
// expect-jit: invalidate ChangedPhase.run calls that seemed rare were measured again
// expect-jit: inline ChangedPhase.run inlined ChangedPhase.mix: the call was measured again, and is hot
// expect-jit: inline ChangedPhase.run inlined ChangedPhase$Late.apply for ChangedPhase$Late
public class ChangedPhase {
    interface Step { long apply(long x, double y, Object z); }
    static class Early implements Step { public long apply(long x, double y, Object z) { return x + 1; } }
    static class Other implements Step { public long apply(long x, double y, Object z) { return x + 2; } }
    static class Late implements Step { public long apply(long x, double y, Object z) { return x * 3 + (z == this ? (long) y : 0); } }

    static long mix(long x) {
        x ^= x >>> 33;
        x *= 0xff51afd7ed558ccdL;
        x ^= x >>> 29;
        x *= 0xc4ceb9fe1a85ec53L;
        return x ^ x >>> 32;
    }

    static long run(long x, boolean mixes, Step step) {
        if (mixes) x = mix(x);
        return step.apply(x, 2.5, step);
    }

    public static void main(String[] args) {
        Step early = new Early(), other = new Other(), late = new Late();
        long x = 1;
        for (int i = 0; i < 2000; i++) x = run(x, i % 500 == 0, i % 500 == 1 ? late : i % 500 == 2 ? other : early);
        for (int i = 0; i < 6_000_000; i++) x = run(x, true, late);
        System.out.println(x);
    }
}
