// Every class that an agent's thread has defined while the module system started is in java.base.
// agentpath:
public class BusyBoot {
    public static void main(String[] args) {
        int count = 0;
        try {
            for (; ; count++) {
                Class<?> type = Class.forName("java.lang.E" + (1_000_000 + count), false, null);
                if (type.getModule() != Object.class.getModule()) throw new AssertionError(type + " in " + type.getModule());
            }
        } catch (ClassNotFoundException end) {
            if (count == 0) throw new AssertionError("the agent has defined nothing");
        }
    }
}
