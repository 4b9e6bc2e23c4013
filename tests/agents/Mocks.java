// Byte Buddy attaches to its own process and redefines a final class, and Mockito's inline mock maker mocks final ones.
// jars: mockito-core.jar byte-buddy.jar byte-buddy-agent.jar objenesis.jar
import static org.mockito.Mockito.*;

import java.net.*;
import java.nio.file.*;
import java.util.StringJoiner;
import net.bytebuddy.ByteBuddy;
import net.bytebuddy.agent.ByteBuddyAgent;
import net.bytebuddy.dynamic.loading.ClassReloadingStrategy;
import net.bytebuddy.implementation.FixedValue;
import net.bytebuddy.matcher.ElementMatchers;

public class Mocks {
    static final class Greeter {
        String greet() { return "hello"; }
    }

    public static void main(String[] args) throws Exception {
        Greeter greeter = new Greeter();
        Counter real = new Counter();
        for (int i = 0; i < 100_000; i++) real.next(greeter.greet().length());
        ByteBuddyAgent.install();
        new ByteBuddy().redefine(Greeter.class).method(ElementMatchers.named("greet")).intercept(FixedValue.value("changed"))
                .make().load(Mocks.class.getClassLoader(), ClassReloadingStrategy.fromInstalledAgent());
        System.out.println(greeter.greet());

        Path choice = Files.createDirectories(Path.of("mockito-extensions")).resolve("org.mockito.plugins.MockMaker");
        Files.writeString(choice, "mock-maker-inline");
        Thread.currentThread().setContextClassLoader(new URLClassLoader(new URL[] {Path.of("").toUri().toURL()}));
        Counter counter = mock(Counter.class);
        when(counter.next(1)).thenReturn(42);
        System.out.println(counter.next(1) + " " + counter.next(2) + " " + real.next(2));
        verify(counter, times(2)).next(anyInt());
        StringJoiner joiner = mock(StringJoiner.class);
        when(joiner.length()).thenReturn(7);
        System.out.println(joiner.length() + " " + new StringJoiner("").add("real").length());
    }
}

// Mockito 2 cannot read a nested class.
final class Counter {
    int next(int number) { return number + 1; }
}
