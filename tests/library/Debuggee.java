package library;

import com.sun.jdi.*;
import com.sun.jdi.connect.*;
import com.sun.jdi.event.*;
import com.sun.jdi.request.*;
import java.lang.management.ManagementFactory;
import java.util.*;

/** A class's `main` in a second JVM, which is like this one and has the same flags, under a debugger on loopback. */
public final class Debuggee {
    public final VirtualMachine vm;
    public final EventRequestManager requests;
    public final ReferenceType main;
    /** That of the last event. */
    public ThreadReference thread;
    private final Process process;

    public Debuggee(Class<?> subject) throws Exception {
        ListeningConnector connector = Bootstrap.virtualMachineManager().listeningConnectors().stream()
                .filter(it -> it.transport().name().equals("dt_socket")).findFirst().orElseThrow();
        Map<String, Connector.Argument> settings = connector.defaultArguments();
        settings.get("localAddress").setValue("127.0.0.1");
        settings.get("timeout").setValue("60000");
        String address = connector.startListening(settings);
        String port = address.substring(address.lastIndexOf(':'));
        process = launch("-agentlib:jdwp=transport=dt_socket,address=127.0.0.1" + port, subject);
        vm = connector.accept(settings);
        requests = vm.eventRequestManager();
        vm.eventQueue().remove();
        ClassPrepareRequest prepare = requests.createClassPrepareRequest();
        prepare.addClassFilter(subject.getName());
        main = ((ClassPrepareEvent) await(prepare)).referenceType();
    }

    public static Process launch(String agent, Class<?> subject) throws Exception {
        List<String> line = new ArrayList<>(List.of(ProcessHandle.current().info().command().orElseThrow(), agent));
        line.addAll(ManagementFactory.getRuntimeMXBean().getInputArguments());
        line.addAll(List.of("-Xmx64m", "-cp", System.getProperty("java.class.path"), subject.getName()));
        Process process = new ProcessBuilder(line).redirectError(ProcessBuilder.Redirect.INHERIT).start();
        Runtime.getRuntime().addShutdownHook(new Thread(process::destroyForcibly));
        return process;
    }

    /** Lets the program run until the request's first event. */
    public Event await(EventRequest request) throws InterruptedException {
        request.enable();
        while (true) {
            vm.resume();
            for (Event event : vm.eventQueue().remove()) {
                if (event.request() == request) {
                    requests.deleteEventRequest(request);
                    if (event instanceof LocatableEvent located) thread = located.thread();
                    return event;
                }
            }
        }
    }

    public Method method(String name) {
        return main.methodsByName(name).get(0);
    }

    /** Runs to one of a method's lines, counted from zero. */
    public void runTo(String method, int line) throws Exception {
        await(requests.createBreakpointRequest(method(method).allLineLocations().get(line)));
        show("break", 0);
    }

    public void step(int depth) throws Exception {
        StepRequest request = requests.createStepRequest(thread, StepRequest.STEP_LINE, depth);
        for (String excluded : List.of("java.*", "jdk.*", "sun.*")) request.addClassExclusionFilter(excluded);
        await(request);
        show(depth == StepRequest.STEP_INTO ? "into" : depth == StepRequest.STEP_OVER ? "over" : "out", 0);
    }

    /** The depth of the thread's youngest frame of a method. */
    public int depthOf(String method) throws Exception {
        return thread.frames().stream().map(frame -> frame.location().method()).toList().indexOf(method(method));
    }

    public Value get(int depth, String name) throws Exception {
        return thread.frame(depth).getValue(thread.frame(depth).visibleVariableByName(name));
    }

    public void set(int depth, String name, Value value) throws Exception {
        thread.frame(depth).setValue(thread.frame(depth).visibleVariableByName(name), value);
    }

    public void show(String label, int depth) throws Exception {
        StackFrame frame = thread.frame(depth);
        StringBuilder line = new StringBuilder(label + " " + place(frame.location()));
        for (LocalVariable variable : frame.visibleVariables()) line.append(" " + variable.name() + "=" + text(frame.getValue(variable)));
        System.out.println(line);
    }

    public static String place(Location location) {
        return location == null ? "nowhere" : location.method().name() + "@" + location.codeIndex();
    }

    public static String text(Value value) {
        return value instanceof ObjectReference object && !(value instanceof StringReference) ? object.referenceType().name() : "" + value;
    }

    /** Lets the program end by itself, and shows what it has printed. */
    public void finish() throws Exception {
        vm.dispose();
        System.out.print(new String(process.getInputStream().readAllBytes()));
        System.out.println("exit " + process.waitFor());
    }
}
