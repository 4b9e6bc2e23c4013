package shop;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertTrue;

import java.lang.management.ManagementFactory;
import java.util.List;
import org.junit.Test;

public class BasketTest {
    @Test public void addsUp() { assertEquals("7 coins", new Basket(List.of(3, 4)).total()); }

    /** The build file gives the flag, which only a forked JVM can get. */
    @Test(timeout = 60_000) public void isForked() {
        assertTrue(ManagementFactory.getRuntimeMXBean().getInputArguments().contains("-Xmx99m"));
        System.out.println("forked on " + System.getProperty("java.vm.name"));
    }
}
