import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.io.Serializable;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.lang.reflect.Field;
import java.util.List;
import rjvm.ConstantFields;
import rjvm.Larvae;

/** Takes objects through each way of becoming larval and adult, and writes finals only where that is no violation. */
public class Api {
    static class Node implements Serializable {
        final int value;
        final byte small = Byte.parseByte("3");
        final Object next;
        volatile byte flag;

        Node(int value, Object next) {
            this.value = value;
            this.next = next;
        }

        private void readObject(ObjectInputStream in) throws IOException, ClassNotFoundException {
            in.defaultReadObject();
            System.out.println("while it is read: " + Larvae.isLarval(this));
        }
    }

    static class Quiet implements Serializable {
        final int value = Integer.parseInt("1");
        transient boolean wasLarval;

        private void readObject(ObjectInputStream in) throws IOException, ClassNotFoundException {
            in.defaultReadObject();
            wasLarval = Larvae.isLarval(this);
        }
    }

    static class Owner implements Serializable {
        transient Object part;

        private void writeObject(ObjectOutputStream out) throws IOException {
            out.writeUnshared(new Quiet());
        }

        private void readObject(ObjectInputStream in) throws IOException, ClassNotFoundException {
            part = in.readUnshared();
        }
    }

    /** Reads and constructs objects until the code that does so is compiled. */
    static void whenHot() throws Exception {
        var bytes = new ByteArrayOutputStream();
        try (var out = new ObjectOutputStream(bytes)) {
            out.writeObject(new Quiet());
            out.writeObject(new Owner());
            out.writeUnshared(new Owner());
        }
        var constructor = Quiet.class.getDeclaredConstructor();
        boolean whileRead = true, afterwards = false;
        for (int i = 0; i < 500; i++) {
            var in = new ObjectInputStream(new ByteArrayInputStream(bytes.toByteArray()));
            var read = (Quiet) in.readObject();
            Owner shared = (Owner) in.readObject(), unshared = (Owner) in.readUnshared();
            afterwards |= Larvae.isLarval(shared.part) || Larvae.isLarval(unshared) || Larvae.isLarval(unshared.part);
            whileRead &= read.wasLarval;
            afterwards |= Larvae.isLarval(read) || Larvae.isLarval(constructor.newInstance());
        }
        System.out.println("in compiled code: " + whileRead + " " + afterwards);
    }

    static final Field VALUE;
    static final sun.misc.Unsafe UNSAFE;

    static {
        try {
            VALUE = field("value");
            Field unsafe = sun.misc.Unsafe.class.getDeclaredField("theUnsafe");
            unsafe.setAccessible(true);
            UNSAFE = (sun.misc.Unsafe) unsafe.get(null);
        } catch (ReflectiveOperationException e) {
            throw new AssertionError(e);
        }
    }

    /** Compiled code removes the object, until one is to be kept. */
    static Node fill(int value, boolean keeps) throws ReflectiveOperationException {
        Node node = (Node) UNSAFE.allocateInstance(Node.class);
        synchronized (node) {
            VALUE.setInt(node, value);
            return keeps ? node : null;
        }
    }

    static void ofKnownClass() throws ReflectiveOperationException {
        boolean larval = true;
        long sum = 0;
        for (int i = 0; i < 6000; i++) {
            Node node = fill(i, i >= 3000);
            larval &= node == null || Larvae.isLarval(node) && !Thread.holdsLock(node);
            sum += node == null ? 0 : node.value;
        }
        System.out.println("of a known class: " + larval + " " + sum);
    }

    static Node larva(Object next) throws ReflectiveOperationException {
        Node node = Larvae.allocate(MethodHandles.lookup(), Node.class);
        field("next").set(node, next);
        return node;
    }

    static Field field(String name) throws NoSuchFieldException {
        Field field = Node.class.getDeclaredField(name);
        field.setAccessible(true);
        return field;
    }

    public static void main(String[] args) throws Exception {
        Node inner = larva(null), outer = larva(List.of(inner));
        System.out.println("allocated: " + Larvae.isLarval(outer) + " " + outer.small);
        Larvae.promote(outer);
        System.out.println("promote: " + Larvae.isLarval(outer) + " " + Larvae.isLarval(inner));
        field("next").set(inner, outer);
        Larvae.promoteAll(outer);
        System.out.println("promoteAll: " + Larvae.isLarval(inner));
        Node constructed = Node.class.getDeclaredConstructor(int.class, Object.class).newInstance(1, null);
        System.out.println("constructed: " + Larvae.isLarval(constructed));

        var bytes = new ByteArrayOutputStream();
        try (var out = new ObjectOutputStream(bytes)) {
            out.writeObject(new Node(1, constructed));
            out.reset();
            out.writeObject(new Node(2, "last"));
        }
        var in = new ObjectInputStream(new ByteArrayInputStream(bytes.toByteArray()));
        Node first = (Node) in.readObject();
        System.out.println("first graph: " + Larvae.isLarval(first) + " " + Larvae.isLarval(first.next));
        System.out.println("after a reset: " + Larvae.isLarval(in.readObject()));
        whenHot();
        ofKnownClass();

        // The JDK updates a byte by rewriting its whole word, which here holds a final too.
        VarHandle flag = MethodHandles.lookup().findVarHandle(Node.class, "flag", byte.class);
        System.out.println("beside a final: " + flag.compareAndSet(constructed, (byte) 0, (byte) 1));
        ConstantFields.declareMutable(MethodHandles.lookup(), field("value"));
        Field value = field("value");
        for (int i = 500; i >= 5; i--) {
            value.setInt(constructed, i);
        }
        System.out.println("declared mutable: " + constructed.value);
        try {
            Larvae.allocate(MethodHandles.lookup(), String.class);
        } catch (IllegalAccessException refused) {
            System.out.println(refused.getMessage());
        }
    }
}
