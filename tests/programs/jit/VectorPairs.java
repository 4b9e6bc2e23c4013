// javac: --add-modules=jdk.incubator.vector
// flags: --add-modules=jdk.incubator.vector
// release: 21
// Counted loops over 256-bit vectors, which run as wide loops where the processor has those. The arrays overlap.
import static jdk.incubator.vector.VectorOperators.*;

import java.util.*;
import jdk.incubator.vector.*;

public class VectorPairs {
    static final VectorSpecies<Float> FLOATS = FloatVector.SPECIES_256;
    static final VectorSpecies<Integer> INTS = IntVector.SPECIES_256;
    static final VectorSpecies<Long> LONGS = LongVector.SPECIES_256;

    static float[] products(float[] a, float[] b, int count) {
        FloatVector even = FloatVector.fromArray(FLOATS, b, 3), odd = FloatVector.zero(FLOATS);
        for (int i = 0; i < count; i += 16) {
            even = FloatVector.fromArray(FLOATS, a, i).fma(FloatVector.fromArray(FLOATS, b, i), even);
            odd = odd.fma(FloatVector.broadcast(FLOATS, 0.5f), FloatVector.fromArray(FLOATS, a, i + 8).sub(even));
        }
        return even.add(odd).toArray();
    }

    static void mapped(int[] values, int from, int to, int count, int shift) {
        IntVector weights = IntVector.fromArray(INTS, values, 1);
        for (int i = 0; i < count; i += 8) {
            IntVector it = IntVector.fromArray(INTS, values, from + i);
            it.mul(weights).lanewise(ASHR, shift).blend(it.lanewise(LSHL, 3).neg(), it.lt(weights)).intoArray(values, to + i);
        }
    }

    static long delayed(long[] values, int count) {
        LongVector last = LongVector.zero(LONGS), before = last, most = last;
        for (int i = 0; i < count; i += 4) {
            LongVector it = LongVector.fromArray(LONGS, values, i);
            most = most.max(it.sub(before).abs());
            before = last.add(1);
            last = it;
        }
        return most.reduceLanes(XOR) + before.reduceLanes(ADD);
    }

    public static void main(String[] args) {
        Random random = new Random(5);
        float[] a = new float[256], b = new float[256];
        long[] longs = random.longs(256).toArray();
        for (int i = 0; i < 256; i++) {
            a[i] = random.nextFloat();
            b[i] = random.nextFloat();
        }
        long sum = 0;
        for (int round = 0; round < 700; round++) {
            int[] ints = random.ints(256).toArray();
            int count = round % 4 == 0 ? random.nextInt(200) : 200;
            mapped(ints, random.nextInt(20), random.nextInt(20), count, round);
            sum = sum * 31 + Arrays.hashCode(products(a, b, count)) + Arrays.hashCode(ints) + delayed(longs, count);
        }
        System.out.println(sum);
    }
}
