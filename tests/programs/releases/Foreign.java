// The foreign linker, in both directions: structures in registers and in memory, variadic calls, errno and arrays.
// release: 25
import static java.lang.foreign.ValueLayout.*;

import java.lang.foreign.*;
import java.lang.invoke.*;
import java.util.*;

public class Foreign {
    static final Linker LINKER = Linker.nativeLinker();
    static final Arena ARENA = Arena.global();

    static MethodHandle function(String name, FunctionDescriptor type, Linker.Option... options) {
        return LINKER.downcallHandle(LINKER.defaultLookup().findOrThrow(name), type, options);
    }

    static MemorySegment pointerTo(String name, FunctionDescriptor type, Arena arena) throws ReflectiveOperationException {
        return LINKER.upcallStub(MethodHandles.lookup().findStatic(Foreign.class, name, type.toMethodType()), type, arena);
    }

    static int compare(MemorySegment left, MemorySegment right) {
        if (left.get(JAVA_INT, 0) == 9) System.gc();
        return Integer.compare(left.get(JAVA_INT, 0), right.get(JAVA_INT, 0));
    }

    static Thread visitor;
    static long visit(long argument) { visitor = Thread.currentThread(); return argument + 1; }

    static MemorySegment flip(float before, MemorySegment structure, long after) {
        MemorySegment result = ARENA.allocate(structure.byteSize(), 8).copyFrom(structure);
        result.set(JAVA_BYTE, 0, (byte) (before + after));
        return result;
    }

    public static void main(String[] args) throws Throwable {
        MemorySegment text = ARENA.allocate(200);
        MemoryLayout[] layouts = new MemoryLayout[20];
        List<Object> values = new ArrayList<>(List.of(text, 200L, ARENA.allocateFrom("%d %.1f ".repeat(10))));
        for (int i = 0; i < layouts.length; i++) {
            layouts[i] = i % 2 == 0 ? JAVA_INT : JAVA_DOUBLE;
            values.add(i % 2 == 0 ? (Object) (-i) : (Object) (i / 2.0));
        }
        var snprintf = FunctionDescriptor.of(JAVA_INT, ADDRESS, JAVA_LONG, ADDRESS).appendArgumentLayouts(layouts);
        System.out.println(function("snprintf", snprintf, Linker.Option.firstVariadicArg(3)).invokeWithArguments(values) + " " + text.getString(0));

        var ldiv = function("ldiv", FunctionDescriptor.of(MemoryLayout.structLayout(JAVA_LONG, JAVA_LONG), JAVA_LONG, JAVA_LONG));
        System.out.println(Arrays.toString(((MemorySegment) ldiv.invoke(ARENA, 47L, 10L)).toArray(JAVA_LONG)));

        MemorySegment state = ARENA.allocate(Linker.Option.captureStateLayout());
        var close = function("close", FunctionDescriptor.of(JAVA_INT, JAVA_INT), Linker.Option.captureCallState("errno"));
        System.out.println(close.invoke(state, -1) + " errno " + state.get(JAVA_INT, 0));

        var strlen = function("strlen", FunctionDescriptor.of(JAVA_LONG, ADDRESS), Linker.Option.critical(true));
        long total = 0;
        for (int i = 0; i < 20_000; i++) total += (long) strlen.invokeExact(MemorySegment.ofArray(new byte[] {1, 2, 3, 4, 0}).asSlice(i % 4));
        System.out.println(total);

        try (Arena arena = Arena.ofConfined()) {
            MemorySegment numbers = arena.allocateFrom(JAVA_INT, 5, -1, 9, 3);
            var pointer = ADDRESS.withTargetLayout(JAVA_INT);
            var order = pointerTo("compare", FunctionDescriptor.of(JAVA_INT, pointer, pointer), arena);
            function("qsort", FunctionDescriptor.ofVoid(ADDRESS, JAVA_LONG, JAVA_LONG, ADDRESS)).invoke(numbers, 4L, 4L, order);
            System.out.println(Arrays.toString(numbers.toArray(JAVA_INT)));
        }

        MemorySegment word = ARENA.allocate(JAVA_LONG), start = pointerTo("visit", FunctionDescriptor.of(JAVA_LONG, JAVA_LONG), ARENA);
        function("pthread_create", FunctionDescriptor.of(JAVA_INT, ADDRESS, JAVA_LONG, ADDRESS, JAVA_LONG)).invoke(word, 0L, start, 41L);
        function("pthread_join", FunctionDescriptor.of(JAVA_INT, JAVA_LONG, ADDRESS)).invoke(word.get(JAVA_LONG, 0), word);
        System.out.println(word.get(JAVA_LONG, 0) + " " + visitor.isDaemon() + " " + visitor.getState());

        for (MemoryLayout[] members : new MemoryLayout[][] {{JAVA_FLOAT}, {JAVA_DOUBLE, JAVA_LONG}, {JAVA_DOUBLE, JAVA_DOUBLE},
                {JAVA_FLOAT, JAVA_FLOAT, JAVA_FLOAT, JAVA_FLOAT}, {JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG}}) {
            StructLayout layout = MemoryLayout.structLayout(members);
            var type = FunctionDescriptor.of(layout, JAVA_FLOAT, layout, JAVA_LONG);
            MemorySegment given = ARENA.allocate(layout);
            for (int i = 0; i < layout.byteSize(); i++) given.set(JAVA_BYTE, i, (byte) i);
            var result = (MemorySegment) LINKER.downcallHandle(pointerTo("flip", type, ARENA), type).invoke(ARENA, 2f, given, 70L);
            System.out.println(Arrays.toString(result.toArray(JAVA_BYTE)));
        }
    }
}
