// native: nativemonitororder.c
/** Native code enters and leaves monitors in an order that does not nest with those of Java frames. */
public class NativeMonitorOrder {
    static native void enterMonitor(Object object);

    static native void exitMonitor(Object object);

    static String interleaveMonitors(Object javaLock, Object nativeLock) {
        synchronized (javaLock) {
            enterMonitor(nativeLock);
        }
        String state = Thread.holdsLock(javaLock) + " " + Thread.holdsLock(nativeLock);
        synchronized (javaLock) {
            exitMonitor(nativeLock);
        }
        return state + ", then " + Thread.holdsLock(javaLock) + " " + Thread.holdsLock(nativeLock);
    }

    public static void main(String[] args) {
        System.loadLibrary("nativemonitororder");
        var outcomes = new java.util.TreeSet<String>();
        for (int iteration = 0; iteration < 5000; iteration++) outcomes.add(interleaveMonitors(new Object(), new Object()));
        System.out.println(outcomes);
    }
}
