// An agent in C: its phases and events, its own thread, raw monitors, and the errors that it gets.
import java.io.File;
import library.*;

public class NativeAgent {
    static class Subject {
        static native void inspect(Thread sleeper);

        public static void main(String[] args) throws Exception {
            Thread sleeper = new Thread(() -> {
                try {
                    Thread.sleep(Long.MAX_VALUE);
                } catch (InterruptedException e) {
                    System.out.println("interrupted");
                }
            }, "sleeper");
            sleeper.start();
            while (sleeper.getState() != Thread.State.TIMED_WAITING) Thread.sleep(1);
            // The library is the agent's, which nobody has loaded for this class.
            inspect(sleeper);
            sleeper.join();
            System.out.println("agent's thread is hidden: " + Thread.getAllStackTraces().keySet().stream().noneMatch(it -> it.getName().equals("agent")));
        }
    }

    public static void main(String[] args) throws Exception {
        File library = new File(System.getProperty("java.library.path"), "libNativeAgent.so");
        for (String options : new String[] {"watch", "refuse"}) {
            Process process = Debuggee.launch("-agentpath:" + library + "=" + options, Subject.class);
            String output = new String(process.getInputStream().readAllBytes());
            if (options.equals("watch")) System.out.print(output);
            System.out.println("exit " + process.waitFor());
        }
    }
}
