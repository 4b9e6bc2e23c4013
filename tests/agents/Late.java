// An agent that its own jar starts, and that then attaches again. It changes a class that the start-up cache holds.
import com.sun.tools.attach.VirtualMachine;
import java.lang.instrument.*;
import java.nio.charset.StandardCharsets;
import java.security.ProtectionDomain;
import java.util.*;

public class Late implements ClassFileTransformer {
    static Instrumentation agent;

    public static void agentmain(String options, Instrumentation given) {
        System.out.println("agentmain '" + options + "' " + given.isRetransformClassesSupported());
        agent = given;
    }

    @Override
    public byte[] transform(ClassLoader loader, String name, Class<?> old, ProtectionDomain domain, byte[] bytes) {
        if (old != Optional.class) return null;
        String text = new String(bytes, StandardCharsets.ISO_8859_1);
        return text.replace("Optional.empty", "Optional.gone!").getBytes(StandardCharsets.ISO_8859_1);
    }

    public static void main(String[] args) throws Exception {
        VirtualMachine self = VirtualMachine.attach(Long.toString(ProcessHandle.current().pid()));
        self.loadAgent("late.jar", "by attaching");
        self.detach();
        System.out.println(Optional.empty() + " " + Arrays.asList(agent.getAllLoadedClasses()).contains(Optional.class));
        agent.addTransformer(new Late(), true);
        agent.retransformClasses(Optional.class);
        System.out.println(Optional.empty() + " " + Class.forName("ForBoot").getClassLoader());
    }
}

class ForBoot {}
