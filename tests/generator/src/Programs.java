/** Runs the programs that its arguments name. An empty line ends what each one prints. */
public final class Programs {
    private Programs() {}

    public static void main(String[] names) throws ReflectiveOperationException {
        for (String name : names) {
            Class.forName(name).getMethod("main", String[].class).invoke(null, (Object) new String[0]);
            System.out.println();
        }
    }
}
