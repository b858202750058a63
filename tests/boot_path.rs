//! The boot loader's classes that come from folders and jars, not from the module image.

use std::fs;

use rjvm_test_support::{Run, vm_under_test};

const SOURCES: [(&str, &str); 3] = [
    (
        "patch/java/lang/Void.java",
        "package java.lang; public final class Void {
             public static final Class<Void> TYPE = Class.getPrimitiveClass(\"void\");
             public static final String PATCH = \"patched\";
         }",
    ),
    ("extra/extra/Helper.java", "package extra; public class Helper {}"),
    (
        "main/Main.java",
        "public class Main { public static void main(String[] arguments) throws Exception {
             System.out.println(Void.class.getField(\"PATCH\").get(null));
             Class<?> helper = Class.forName(\"extra.Helper\");
             System.out.println(helper.getClassLoader() + \" \" + helper.getPackage());
             // This proxy's package is in a module of the boot loader that has no location.
             java.lang.reflect.Proxy.newProxyInstance(null, new Class<?>[] {Runnable.class}, (p, m, a) -> null);
             System.out.println(java.util.Arrays.asList(Package.getPackages()).contains(null));
         } }",
    ),
];

#[test]
fn patches_and_appended_entries_are_searched() {
    let (vm, scratch) = (vm_under_test!(), tempfile::tempdir().unwrap());
    let tool = |name: &str, arguments: &[&str]| {
        Run::new(&vm.jdk.join("bin").join(name)).args(arguments).within(&scratch).finish().success();
    };
    for (path, text) in SOURCES {
        let path = scratch.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    tool("javac", &["--patch-module", "java.base=patch", SOURCES[0].0]);
    tool("javac", &[SOURCES[1].0, SOURCES[2].0]);
    for folder in ["patch", "extra"] {
        tool("jar", &["--create", "--file", &format!("{folder}.jar"), "-C", folder, "."]);
    }
    for suffix in ["", ".jar"] {
        let patch = format!("--patch-module=java.base=absent:patch{suffix}");
        let append = format!("-Xbootclasspath/a:{}:extra{suffix}", SOURCES[2].0);
        let outcome = vm.command().args([&patch, &append, "-cp", "main", "Main"]).within(&scratch).finish();
        assert_eq!(outcome.success(), "patched\nnull package extra\nfalse\n");
    }
}
