//! Does what the command line asked for, through the JDK's `LauncherHelper`, which also words the errors.

use rjvm_options::{Launch, Program, Stream, Task};
use rjvm_runtime::{ClassId, JResult, Known, KnownMethod, Symbol, Thread, classes, field};

use super::TO_STANDARD_ERROR;
use crate::events::MAIN_CLASS_LOAD;
use crate::platform_strings;

/// Runs on the main thread of a booted VM.
pub(super) fn run(t: &mut Thread, launch: &Launch) -> JResult<()> {
    let options = rjvm_options::get();
    if let Some(option) = &launch.show_settings {
        let option = t.new_string(option)?;
        let [initial, max, stack] =
            [options.initial_heap_size, options.max_heap_size, options.thread_stack_size].map(|size| size as i64);
        t.invoke::<()>(KnownMethod::LauncherShowSettings, &[&TO_STANDARD_ERROR, &option, &initial, &max, &stack])?;
    }
    if let Some(stream) = launch.show_version {
        t.invoke::<()>(KnownMethod::VersionPropsPrint, &[&(stream == Stream::Err)])?;
    }
    match &launch.task {
        Task::Boot => Ok(()),
        Task::Run(program) => {
            let class = load_main_class(t, program)?;
            MAIN_CLASS_LOAD.get_subscribers().try_for_each(|subscriber| subscriber(t, program))?;
            call_main(t, class, program)
        }
        Task::DryRun(program) => load_main_class(t, program).map(drop),
        Task::ListModules => t.invoke(KnownMethod::LauncherListModules, &[]),
        Task::DescribeModule(name) => {
            let name = platform_strings::decode(t, name)?;
            t.invoke(KnownMethod::LauncherDescribeModule, &[&name])
        }
    }
}

/// If there is no such class, or it has no main method, the JDK says so and exits.
fn load_main_class(t: &mut Thread, program: &Program) -> JResult<ClassId> {
    let name = platform_strings::decode(t, &program.name)?;
    t.invoke(KnownMethod::LauncherCheckAndLoadMain, &[&TO_STANDARD_ERROR, &(program.mode as i32), &name])
}

/// Calls the main method that `LauncherHelper` chose (JLS 12.1.4).
fn call_main(t: &mut Thread, class: ClassId, program: &Program) -> JResult<()> {
    let helper = Known::LauncherHelper.load(t)?.mirror(t);
    let takes_arguments = helper.get(field::LAUNCHER_NO_ARG_MAIN) == 0;
    let descriptor = if takes_arguments { "([Ljava/lang/String;)V" } else { "()V" };
    let Some(main) = classes::find_method(class, Symbol::intern("main"), Symbol::intern(descriptor)) else {
        return Err(t.throw(Known::NoSuchMethodError, "main"));
    };
    let arguments = platform_strings::decode_all(t, &program.arguments)?;

    // The class is initialized even if it only inherits its main method.
    classes::initialize(t, class)?;
    if main.is_static() {
        return if takes_arguments { t.call(main, &[&arguments]) } else { t.call(main, &[]) };
    }
    let Some(constructor) = class.declared_method(Symbol::intern("<init>"), Symbol::intern("()V")) else {
        return Err(t.throw(Known::NoSuchMethodError, "<init>"));
    };
    let this = t.construct(constructor, &[])?;
    if takes_arguments { t.call_selected(main, &[&this, &arguments]) } else { t.call_selected(main, &[&this]) }
}
