// Loops over buffers run in vectors. Their memory may be an array's, or another buffer's at any distance in bytes.
import java.nio.*;
import java.util.*;

public class BufferLoops {
    static void scale(FloatBuffer from, FloatBuffer to, int count) {
        for (int i = 0; i < count; i++) to.put(i, from.get(i) * 0.5f + i);
    }

    static void add(IntBuffer from, IntBuffer to, int count) {
        for (int i = 0; i < count; i++) to.put(i, from.get(i) + to.get(i) + 3);
    }

    static int mixed(byte[] bytes, IntBuffer view, int count) {
        int sum = 0;
        for (int i = 0; i < count; i++) {
            view.put(i, bytes[i] + 1);
            sum += bytes[7];
        }
        return sum;
    }

    static ByteBuffer at(ByteBuffer whole, int start) { return whole.slice(start, 800).order(ByteOrder.nativeOrder()); }

    public static void main(String[] args) {
        ByteBuffer direct = ByteBuffer.allocateDirect(900), heap = ByteBuffer.allocate(900);
        Random random = new Random(3);
        long sum = 0;
        for (int round = 0; round < 3_000; round++) {
            int a = random.nextInt(80), b = random.nextInt(80), count = round < 2_900 ? 100 + round % 100 : random.nextInt(220);
            for (int i = 0; i < 900; i += 4) direct.order(ByteOrder.nativeOrder()).putFloat(i, i + round);
            try {
                scale(at(direct, a & ~3).asFloatBuffer(), at(direct, b & ~3).asFloatBuffer(), count);
                add(at(direct, a).asIntBuffer(), at(direct, b).asIntBuffer(), count);
                sum += mixed(heap.array(), at(heap, a).asIntBuffer(), count);
            } catch (IndexOutOfBoundsException e) {
                sum++;
            }
            sum = sum * 31 + direct.hashCode() + heap.hashCode();
        }
        System.out.println(sum);
    }
}
