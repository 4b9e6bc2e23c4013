// Prints which of its own probes JaCoCo's agent has seen, in cold code, in hot code and after an exception.
// jars: org.jacoco.core.jar
// javac: --release=11
import java.io.ByteArrayInputStream;
import java.util.*;
import java.util.function.IntUnaryOperator;
import org.jacoco.core.data.ExecutionDataReader;

public class Covered {
    interface Shape {
        default int corners(int size) { return size > 0 ? 4 : 0; }
    }

    static class Work implements Shape {
        int step(int i) {
            switch (i % 3) {
                case 0: return corners(i + 1);
                case 1: return i == 299_998 ? 100 / (i - 299_998) : 1;
                case 5: return -1;
                default: return i > 250_000 ? 2 : 3;
            }
        }
    }

    public static void main(String[] args) throws Exception {
        IntUnaryOperator step = new Work()::step;
        long sum = 0;
        try {
            for (int i = 0; i < 400_000; i++) sum += step.applyAsInt(i);
        } catch (ArithmeticException e) {
            System.out.println(sum);
        }
        Object agent = Class.forName("org.jacoco.agent.rt.RT").getMethod("getAgent").invoke(null);
        var getData = Class.forName("org.jacoco.agent.rt.IAgent").getMethod("getExecutionData", boolean.class);
        var reader = new ExecutionDataReader(new ByteArrayInputStream((byte[]) getData.invoke(agent, false)));
        var lines = new TreeSet<String>();
        reader.setSessionInfoVisitor(session -> {});
        reader.setExecutionDataVisitor(data -> lines.add(data.getName() + " " + Arrays.toString(data.getProbes())));
        reader.read();
        lines.forEach(System.out::println);
    }
}
