// Each comment says how many lines of the next method's SSA form hold a text before and after a pass.
// Where the two are equal, the pass would be wrong to change it.
public class Passes {
    static final class Cell {
        int value;
        volatile int shared;
    }

    static Object escaped;
    static int count;

    // clean: 1 -> 0 IMul
    static int unused(int x) {
        int product = x * 12345;
        return x;
    }

    // clean: 1 -> 1 Guard(ZeroDivisor)
    static int unusedButMayThrow(int x, int y) {
        int quotient = x / y;
        return x;
    }

    // number: 2 -> 1 IMul
    static int sameProduct(Cell cell, int x) {
        int product = cell.value * x;
        if ((x & 1) == 0) count = product;
        return cell.value * x;
    }

    // number: 1 -> 0 Load .value
    static int storedThenLoaded(Cell cell, int x) {
        cell.value = x;
        if ((x & 1) == 0) count++;
        return cell.value;
    }

    // number: 2 -> 2 Load .value
    static int loadsAroundAlias(Cell cell, Cell alias) {
        int before = cell.value;
        alias.value = 3;
        return before + cell.value;
    }

    // number: 2 -> 2 Load .value
    static int loadsAroundAcquire(Cell cell) {
        return cell.value + cell.shared + cell.value;
    }

    // escape: 1 -> 0 New(
    // escape: 1 -> 0 Lock
    static int localObject(int x) {
        Cell cell = new Cell();
        cell.value = x;
        synchronized (cell) {
            return cell.value + 1;
        }
    }

    // escape: 1 -> 1 New(
    static void publishedObject(int x) {
        Cell cell = new Cell();
        cell.value = x;
        escaped = cell;
    }

    // select: 0 -> more Select
    static int evenOrOdd(int x, int y) {
        return ((x & 1) == 0 ? x + y : x - y) * y;
    }

    // select: 0 -> 0 Select
    static int guardedLoad(int x, Cell cell) {
        return ((x & 1) == 0 ? cell.value : x) * x;
    }

    // hoist: 1 -> 0 Guard(Null)
    static int invariantField(Cell cell, int count) {
        int sum = 0;
        for (int i = 0; i < count; i++) sum = sum * 31 + cell.value;
        return sum;
    }

    // bounds: 1 -> 0 Guard(Bounds)
    // vectorize: 0 -> 0 Vector
    // unroll: 1 -> more Load Int
    static int hash(int[] values, int count) {
        int sum = 0;
        for (int i = 0; i < count; i++) sum = sum * 31 + values[i];
        return sum;
    }

    // bounds: 1 -> 1 Guard(Bounds)
    static int squares(int[] values, int count) {
        int sum = 0;
        for (int i = 0; i * i < count; i++) sum += values[i * i];
        return sum;
    }

    // ranges: 1 -> 0 Guard(ZeroDivisor)
    static int positiveDivisor(int x, int y) {
        return x / ((y & 7) + 1);
    }

    // ranges: 1 -> 1 Guard(ZeroDivisor)
    static int overflowingDivisor(int x, int y) {
        return x / ((y & 0x7fffffff) + 0x7fffffff + 0x7fffffff + 1);
    }

    // divide: 1 -> 0 IDiv
    static int tenth(int x) {
        return x / 10;
    }

    // vectorize: 0 -> more Lanes(Mul, Float)
    static void scale(float[] values, float factor) {
        for (int i = 0; i < values.length; i++) values[i] *= factor;
    }

    // vectorize: 0 -> 0 Vector
    static float orderedSum(float[] values) {
        float sum = 0;
        for (int i = 0; i < values.length; i++) sum += values[i];
        return sum;
    }

    // flatten: 1 -> more IMul
    static int cube(int x) {
        int power = 1;
        for (int i = 0; i < 3; i++) power = power * x + i;
        return power;
    }

    // duplicate: 2 -> 1 Branch
    static int testedTwice(int x, Cell cell) {
        Cell found = (x & 1) == 0 ? null : new Cell();
        x += cell.value;
        return found == null ? x : x / 3;
    }

    // locks: 2 -> 1 Unlock
    static void lockedTwice(Cell cell) {
        synchronized (cell) { cell.value++; }
        synchronized (cell) { cell.value++; }
    }

    // locks: 2 -> 2 Unlock
    static void lockedAroundCheck(Cell cell, int[] values) {
        synchronized (cell) { cell.value++; }
        values[0]++;
        synchronized (cell) { cell.value++; }
    }

    // unswitch: 2 -> more Poll
    static void fixedTest(int[] values, boolean clears) {
        for (int i = 0; i < values.length; i++) if (clears) values[i] = 0; else count += values[i];
    }

    // skip: 2 -> 1 Branch
    static long onlyCounts(int times, long step) {
        long sum = 0;
        for (int i = 0; i < times; i++) sum += step;
        return sum;
    }

    // carry: 1 -> 0 Load Int+12
    static void runningSum(int[] values) {
        for (int i = 1; i < values.length; i++) values[i] += values[i - 1];
    }

    // carry: 1 -> 1 Load Int+12
    static void runningSumBesideAlias(int[] values, int[] alias) {
        for (int i = 1; i < values.length; i++) {
            values[i] += values[i - 1];
            alias[i] = 1;
        }
    }

    // addresses: 0 -> more Address
    static void shifted(int[] values, int by) {
        for (int i = 0; i < values.length - by; i++) values[i] += values[i + by];
    }

    // polls: 1 -> 0 Poll
    static int leaf(int x) {
        return x * x;
    }

    // polls: 2 -> 1 Poll
    static long unbounded(long x) {
        while (x > 1) x = (x & 1) == 0 ? x >> 1 : 3 * x + 1;
        return x;
    }

    // `number` folds as it goes, so this one is tested without it. Only `clean` finds that the factor never changes.
    // fold: 1 -> 0 IMul
    static int constantFactor(int x) {
        int factor = 6;
        for (; x > 0; x >>= 1) {
            int same = factor;
            factor = same;
        }
        return factor * 7;
    }

    public static void main(String[] args) {
        Cell cell = new Cell();
        int[] ints = new int[200];
        float[] floats = new float[200];
        for (int i = 2; i < 2000; i++) {
            unused(i); unusedButMayThrow(i, i); sameProduct(cell, i); storedThenLoaded(cell, i);
            loadsAroundAlias(cell, cell); loadsAroundAcquire(cell); localObject(i); publishedObject(i);
            evenOrOdd(i, i); guardedLoad(i, cell); invariantField(cell, 200); hash(ints, 200); squares(ints, 200);
            positiveDivisor(i, i); overflowingDivisor(i, i); tenth(i); scale(floats, 2); orderedSum(floats);
            cube(i); testedTwice(i, cell); lockedTwice(cell); lockedAroundCheck(cell, ints);
            fixedTest(ints, i % 2 == 0); onlyCounts(200, i); runningSum(ints); runningSumBesideAlias(ints, ints);
            shifted(ints, 20); leaf(i); unbounded(i); constantFactor(i);
        }
    }
}
