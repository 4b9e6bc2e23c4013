// flags: -Djava.vm.name=other -Djava.vm.version=other -Djava.vm.vendor=other -Djava.vm.info=other -Djdk.debug=other -Djava.vm.specification.version=other -Dsun.boot.library.path=other
// Small rules that HotSpot keeps: overriding and names in old class files, interned signatures, and fixed properties.
import java.util.List;
import library.*;

public class FinePrint {
    record Pair<K>(K key, List<String> names) { }

    static Asm answering(String name, String parent, int access, int answer) {
        return new Asm(Asm.PUBLIC, name, parent).constructor().method(access, "answer", "()I", "bipush " + answer + ", ireturn");
    }

    public static void main(String[] args) throws Exception {
        for (int version : new int[] {50, 51}) {
            Space space = new Space(answering("near/Top", "java/lang/Object", Asm.PUBLIC, 1), answering("near/Middle", "near/Top", 0, 2),
                    answering("far/Leaf", "near/Middle", Asm.PUBLIC, 3).version(version), answering("far/Twig", "far/Leaf", Asm.PUBLIC, 4));
            for (String name : List.of("far.Leaf", "far.Twig")) {
                Object receiver = space.loadClass(name).getConstructor().newInstance();
                for (String owner : List.of("near.Top", "far.Leaf")) {
                    Show.show(version + " " + owner + " on " + name, () -> space.loadClass(owner).getMethod("answer").invoke(receiver));
                }
            }
        }
        for (int version : new int[] {46, 49}) {
            Asm mentions = new Asm("Mentions").version(version);
            mentions.type("shop/Basket/");
            Show.showKind("class name in " + version, () -> new Space(mentions).loadClass("Mentions"));
            Show.showKind("descriptor in " + version, () -> new Space(new Asm("Holds").version(version).field(0, "basket", "Lshop/Basket/;")).loadClass("Holds"));
        }
        Asm forger = new Asm("Forger").method(Asm.PUBLIC | Asm.STATIC, "forge", "()V", "new java/lang/Class, pop, return");
        Show.showKind("a Class without a class", () -> new Space(forger).loadClass("Forger").getMethod("forge").invoke(null));
        System.out.println("interned " + (Pair.class.getRecordComponents()[0].getGenericSignature() == "TK;"));
        for (String key : List.of("java.vm.name", "java.vm.version", "java.vm.vendor", "java.vm.info", "jdk.debug", "java.vm.specification.version")) {
            System.out.println(key + " is replaced " + System.getProperty(key).equals("other"));
        }
        System.out.println(System.getProperty("sun.boot.library.path").endsWith("/lib:other"));
    }
}
