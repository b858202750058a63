import java.lang.invoke.*;
import java.lang.reflect.InvocationTargetException;
import java.util.TreeMap;

/** Calling any access mode of a VarHandle through Method.invoke throws UnsupportedOperationException. */
public class ReflectiveAccessModes {
    public static void main(String[] args) throws Exception {
        VarHandle handle = MethodHandles.arrayElementVarHandle(int[].class);
        var outcomeCounts = new TreeMap<String, Integer>();
        for (var mode : VarHandle.AccessMode.values()) {
            try {
                VarHandle.class.getMethod(mode.methodName(), Object[].class).invoke(handle, (Object) new Object[0]);
            } catch (InvocationTargetException error) {
                outcomeCounts.merge(error.getCause().toString(), 1, Integer::sum);
            }
        }
        System.out.println(outcomeCounts);
    }
}
