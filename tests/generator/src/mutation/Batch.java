import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;

/** Runs the programs that its arguments name, after their folder, and prints a verdict on each. Each has its own loader. */
public final class Batch extends ClassLoader {
    private static final int FINAL = 0x10;
    private static final int TRANSIENT = 0x80;
    /** The last version in which any method of a class may store its final fields. */
    private static final short JAVA_8 = 52;

    private final Path folder;

    private Batch(Path folder) {
        this.folder = folder;
    }

    public static void main(String[] args) throws Exception {
        Path folder = Path.of(args[0]).toAbsolutePath();
        System.load(folder.resolve("libroutes.so").toString());
        System.out.println("ready");
        for (int i = 1; i < args.length; i++) {
            Rounds program = (Rounds) new Batch(folder).loadClass(args[i]).getConstructor().newInstance();
            System.out.println("verdict: " + program.run());
        }
    }

    @Override
    protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
        if (!name.startsWith("Mutation")) {
            return super.loadClass(name, resolve);
        }
        try {
            byte[] bytes = Files.readAllBytes(folder.resolve(name + ".class"));
            makeTransientsFinal(ByteBuffer.wrap(bytes));
            return defineClass(name, bytes, 0, bytes.length);
        } catch (IOException e) {
            throw new ClassNotFoundException(name, e);
        }
    }

    /** Makes a class that javac cannot: an old one that stores finals outside its initializers (JVMS 4.1, 4.4, 4.5). */
    private static void makeTransientsFinal(ByteBuffer file) {
        for (int constants = file.position(8).getChar(); constants > 1; constants--) {
            int tag = file.get();
            constants -= tag == 5 || tag == 6 ? 1 : 0;
            int size = switch (tag) {
                case 1 -> file.getChar();
                case 7, 8, 16 -> 2;
                case 15 -> 3;
                case 5, 6 -> 8;
                default -> 4;
            };
            skip(file, size);
        }
        skip(file, 6);
        skip(file, 2 * file.getChar());
        for (int fields = file.getChar(); fields > 0; fields--) {
            int flags = file.getChar(file.position());
            if ((flags & TRANSIENT) != 0) {
                file.putChar(file.position(), (char) (flags ^ TRANSIENT | FINAL)).putShort(6, JAVA_8);
            }
            skip(file, 6);
            for (int attributes = file.getChar(); attributes > 0; attributes--) {
                skip(file, 2);
                skip(file, file.getInt());
            }
        }
    }

    private static void skip(ByteBuffer file, int bytes) {
        file.position(file.position() + bytes);
    }
}
