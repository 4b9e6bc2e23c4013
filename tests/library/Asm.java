package library;

import java.io.*;
import java.nio.charset.StandardCharsets;
import java.util.*;

/**
 * A tiny class-file writer. Code is a comma-separated list of instructions, labels ("name:") and the directives
 * "limits STACK LOCALS", "catch FROM TO HANDLER TYPE", "frame LOCALS / STACK" and "raw BYTES". In a frame,
 * "new@N" is the unconstructed object from the instruction at N.
 */
public final class Asm {
    public static final int PUBLIC = 1, PRIVATE = 2, PROTECTED = 4, STATIC = 8, FINAL = 0x10, SYNCHRONIZED = 0x20,
            NATIVE = 0x100, ABSTRACT = 0x400, INTERFACE = 0x601;

    static final List<String> OPCODES = List.of(("nop aconst_null iconst_m1 iconst_0 iconst_1 iconst_2 iconst_3 "
            + "iconst_4 iconst_5 lconst_0 lconst_1 fconst_0 fconst_1 fconst_2 dconst_0 dconst_1 bipush sipush ldc "
            + "ldc_w ldc2_w iload lload fload dload aload iload_0 iload_1 iload_2 iload_3 lload_0 lload_1 lload_2 "
            + "lload_3 fload_0 fload_1 fload_2 fload_3 dload_0 dload_1 dload_2 dload_3 aload_0 aload_1 aload_2 "
            + "aload_3 iaload laload faload daload aaload baload caload saload istore lstore fstore dstore astore "
            + "istore_0 istore_1 istore_2 istore_3 lstore_0 lstore_1 lstore_2 lstore_3 fstore_0 fstore_1 fstore_2 "
            + "fstore_3 dstore_0 dstore_1 dstore_2 dstore_3 astore_0 astore_1 astore_2 astore_3 iastore lastore "
            + "fastore dastore aastore bastore castore sastore pop pop2 dup dup_x1 dup_x2 dup2 dup2_x1 dup2_x2 swap "
            + "iadd ladd fadd dadd isub lsub fsub dsub imul lmul fmul dmul idiv ldiv fdiv ddiv irem lrem frem drem "
            + "ineg lneg fneg dneg ishl lshl ishr lshr iushr lushr iand land ior lor ixor lxor iinc i2l i2f i2d l2i "
            + "l2f l2d f2i f2l f2d d2i d2l d2f i2b i2c i2s lcmp fcmpl fcmpg dcmpl dcmpg ifeq ifne iflt ifge ifgt "
            + "ifle if_icmpeq if_icmpne if_icmplt if_icmpge if_icmpgt if_icmple if_acmpeq if_acmpne goto jsr ret "
            + "tableswitch lookupswitch ireturn lreturn freturn dreturn areturn return getstatic putstatic getfield "
            + "putfield invokevirtual invokespecial invokestatic invokeinterface invokedynamic new newarray "
            + "anewarray arraylength athrow checkcast instanceof monitorenter monitorexit wide multianewarray "
            + "ifnull ifnonnull goto_w jsr_w").split(" "));

    static final Map<String, Integer> NUMBERS = new HashMap<>();
    static { for (String mnemonic : OPCODES) NUMBERS.put(mnemonic, NUMBERS.size()); }

    public static String mnemonic(int opcode) { return OPCODES.get(opcode); }

    public static final class Buf extends ByteArrayOutputStream {
        public int items;
        public Buf u1(int v) { write(v); return this; }
        public Buf u2(int v) { return u1(v >> 8).u1(v); }
        public Buf u4(int v) { return u2(v >> 16).u2(v); }
        public Buf add(Buf other) { writeBytes(other.toByteArray()); return this; }
        public Buf table(Buf other) { return u2(other.items).add(other); }
        public Buf item() { items++; return this; }
    }

    public final String name, parent;
    public final String[] interfaces;
    public final int access;
    public int version = 61;
    public final Buf pool = new Buf(), fields = new Buf(), methods = new Buf(), attributes = new Buf();
    public final Map<String, Integer> known = new HashMap<>();

    public Asm(String name) { this(PUBLIC, name, "java/lang/Object"); }

    public Asm(int access, String name, String parent, String... interfaces) {
        this.access = (access & 0x200) == 0 ? access | 0x20 : access;
        this.name = name;
        this.parent = parent;
        this.interfaces = interfaces;
    }

    public Asm version(int major) { version = major; return this; }

    public int constant(Buf entry) {
        return known.computeIfAbsent(entry.toString(StandardCharsets.ISO_8859_1), key -> pool.add(entry).item().items);
    }

    public int utf(String ascii) {
        Buf entry = new Buf().u1(1).u2(ascii.length());
        for (char c : ascii.toCharArray()) entry.u1(c);
        return constant(entry);
    }

    public int type(String internalName) { return constant(new Buf().u1(7).u2(utf(internalName))); }

    public int nameAndType(String member, String desc) { return constant(new Buf().u1(12).u2(utf(member)).u2(utf(desc))); }

    /** A reference written Owner.name:descriptor; the tag is 9 (field), 10 (method) or 11 (interface method). */
    public int member(int tag, String ref) {
        String[] p = ref.split("[.:]");
        return constant(new Buf().u1(tag).u2(type(p[0])).u2(nameAndType(p[1], p[2])));
    }

    /** 'text is a string, #n is pool entry n, digits are an int and anything else is a class. */
    public int literal(String text) {
        if (text.startsWith("'")) return constant(new Buf().u1(8).u2(utf(text.substring(1))));
        if (text.startsWith("#")) return Integer.parseInt(text.substring(1));
        return text.matches("-?[0-9]+") ? constant(new Buf().u1(3).u4(Integer.parseInt(text))) : type(text);
    }

    public Asm attribute(String attribute, Buf body) {
        attributes.item().u2(utf(attribute)).u4(body.size()).add(body);
        return this;
    }

    public Asm field(int flags, String field, String desc) {
        fields.item().u2(flags).u2(utf(field)).u2(utf(desc)).u2(0);
        return this;
    }

    public Asm field(int flags, String field, String desc, String constantValue) {
        fields.item().u2(flags).u2(utf(field)).u2(utf(desc)).u2(1);
        fields.u2(utf("ConstantValue")).u4(2).u2(literal(constantValue));
        return this;
    }

    public Asm constructor() { return method(PUBLIC, "<init>", "()V", "aload_0, invokespecial " + parent + ".<init>:()V, return"); }

    public Asm method(int flags, String method, String desc, String code) {
        methods.item().u2(flags).u2(utf(method)).u2(utf(desc)).u2(code == null ? 0 : 1);
        if (code != null) {
            Map<String, Integer> labels = new HashMap<>();
            assemble(code, labels);
            Buf body = assemble(code, labels);
            methods.u2(utf("Code")).u4(body.size()).add(body);
        }
        return this;
    }

    private Buf assemble(String text, Map<String, Integer> labels) {
        Buf code = new Buf(), handlers = new Buf(), frames = new Buf();
        int maxStack = 10, maxLocals = 10, lastFrame = -1;
        for (String line : text.split(",")) {
            String[] w = line.trim().split(" ");
            int pc = code.size(), op = NUMBERS.getOrDefault(w[0], -1);
            if (w[0].endsWith(":")) {
                labels.put(w[0].substring(0, w[0].length() - 1), pc);
            } else if (w[0].equals("limits")) {
                maxStack = Integer.parseInt(w[1]);
                maxLocals = Integer.parseInt(w[2]);
            } else if (w[0].equals("catch")) {
                handlers.item();
                for (int i = 1; i <= 3; i++) handlers.u2(labels.getOrDefault(w[i], 0));
                handlers.u2(w[4].equals("any") ? 0 : type(w[4]));
            } else if (w[0].equals("frame")) {
                int slash = List.of(w).indexOf("/");
                frames.item().u1(255).u2(pc - lastFrame - 1).table(types(w, 1, slash)).table(types(w, slash + 1, w.length));
                lastFrame = pc;
            } else if (w[0].equals("raw")) {
                for (int i = 1; i < w.length; i++) code.u1(Integer.parseInt(w[i]));
            } else if (op < 0) {
                throw new IllegalArgumentException(line);
            } else {
                code.u1(op);
                if (w[0].startsWith("if") || w[0].equals("goto") || w[0].equals("jsr")) code.u2(labels.getOrDefault(w[1], 0) - pc);
                else switch (w[0]) {
                    case "goto_w", "jsr_w" -> code.u4(labels.getOrDefault(w[1], 0) - pc);
                    case "ldc" -> code.u1(literal(w[1]));
                    case "ldc_w", "ldc2_w", "new", "anewarray", "checkcast", "instanceof" -> code.u2(literal(w[1]));
                    case "sipush" -> code.u2(Integer.parseInt(w[1]));
                    case "getstatic", "putstatic", "getfield", "putfield" -> code.u2(member(9, w[1]));
                    case "invokevirtual", "invokespecial", "invokestatic" -> code.u2(member(w.length > 2 ? 11 : 10, w[1]));
                    case "invokeinterface" -> code.u2(member(11, w[1])).u1(Integer.parseInt(w[2])).u1(0);
                    case "invokedynamic" -> code.u2(literal(w[1])).u2(0);
                    case "tableswitch" -> { // DEFAULT LOW TARGETS..
                        while (code.size() % 4 != 0) code.u1(0);
                        int low = Integer.parseInt(w[2]);
                        code.u4(labels.getOrDefault(w[1], 0) - pc).u4(low).u4(low + w.length - 4);
                        for (int i = 3; i < w.length; i++) code.u4(labels.getOrDefault(w[i], 0) - pc);
                    }
                    case "wide" -> {
                        code.u1(OPCODES.indexOf(w[1]));
                        for (int i = 2; i < w.length; i++) code.u2(Integer.parseInt(w[i]));
                    }
                    default -> { for (int i = 1; i < w.length; i++) code.u1(Integer.parseInt(w[i])); }
                }
            }
        }
        Buf body = new Buf().u2(maxStack).u2(maxLocals).u4(code.size()).add(code).table(handlers);
        return frames.items == 0 ? body.u2(0) : body.u2(1).u2(utf("StackMapTable")).u4(frames.size() + 2).table(frames);
    }

    private Buf types(String[] words, int from, int to) {
        Buf out = new Buf();
        for (int i = from; i < to; i++) {
            int tag = List.of("top", "I", "F", "D", "J", "null", "uninitializedThis").indexOf(words[i]);
            if (tag >= 0) out.item().u1(tag);
            else if (words[i].startsWith("new@")) out.item().u1(8).u2(Integer.parseInt(words[i].substring(4)));
            else out.item().u1(7).u2(type(words[i]));
        }
        return out;
    }

    public byte[] toBytes() {
        Buf rest = new Buf().u2(access).u2(type(name)).u2(parent == null ? 0 : type(parent)).u2(interfaces.length);
        for (String i : interfaces) rest.u2(type(i));
        rest.table(fields).table(methods).table(attributes);
        return new Buf().u4(0xCAFEBABE).u2(0).u2(version).u2(pool.items + 1).add(pool).add(rest).toByteArray();
    }
}
