//! Finds the writer of a final field, below the JDK's frames that forward the write.
//!
//! Invariant: a write counts once, under the API that its writer called.

use std::sync::atomic::Ordering::Relaxed;

use rjvm_options::Route;
use rjvm_runtime::execution::frames::{self, JavaFrame};
use rjvm_runtime::model::thread::Thread;
use rjvm_runtime::model::{ClassId, ClassTraits};

/// What a class's frame means for a write that is made above it.
#[derive(Clone, Copy)]
enum Role {
    Writer,
    /// It forwards the write. A forwarding frame below it may replace the route.
    Forwarding(Route),
    /// It is the entry of an API: it forwards the write, and no frame below it replaces the route.
    ApiEntry(Route),
    /// It lets the JDK call a program's method handle, so the JDK's frames below it forward the write too.
    Proxy,
}

/// Classes of the JDK, and with a `*` the starts of names.
const ROLES: &[(&str, Role)] = &[
    ("jdk/internal/misc/Unsafe", Role::Forwarding(Route::Unsafe)),
    ("java/lang/invoke/*", Role::Forwarding(Route::Handle)),
    ("jdk/internal/reflect/*", Role::Forwarding(Route::Handle)),
    ("java/lang/reflect/Method", Role::Forwarding(Route::Handle)),
    ("java/lang/reflect/Field", Role::ApiEntry(Route::Reflection)),
    ("sun/misc/Unsafe", Role::ApiEntry(Route::Unsafe)),
    ("jdk/MHProxy*", Role::Proxy),
];

fn is_jdk(class: ClassId) -> bool {
    class.traits.contains(ClassTraits::PRIVILEGED)
}

/// The class caches the index of its row in `ROLES`, plus one.
fn get_role(class: ClassId) -> Role {
    let cached_row = &class.final_maps.role;
    if cached_row.load(Relaxed) == 0 {
        let matches_name =
            |name: &str| name.strip_suffix('*').map_or(class.name == name, |it| class.name.starts_with(it.as_bytes()));
        // A proxy is defined by the loader of its interface.
        let is_hidden = class.traits.contains(ClassTraits::HIDDEN);
        let row = ROLES.iter().position(|&(name, role)| {
            matches_name(name) && (is_jdk(class) || is_hidden && matches!(role, Role::Proxy))
        });
        cached_row.store(row.unwrap_or(ROLES.len()) as u8 + 1, Relaxed);
    }
    ROLES.get(usize::from(cached_row.load(Relaxed)) - 1).map_or(Role::Writer, |row| row.1)
}

/// Returns the route that the writer chose for a store that reached the runtime by `route`, and the writer's frame.
///
/// That may be the hidden frame of a method reference, which is all that there is of a writer that the JDK calls back.
pub(super) fn find_writer(t: &Thread, mut route: Route) -> (Route, Option<JavaFrame>) {
    let mut frames = frames::java_frames(t);
    if route != Route::Unsafe {
        return (route, frames.next());
    }
    let mut is_route_final = false;
    while let Some(frame) = frames.next() {
        match get_role(frame.method.holder) {
            Role::Writer => return (route, Some(frame)),
            Role::Forwarding(_) | Role::ApiEntry(_) if is_route_final => {}
            Role::Forwarding(frame_route) => route = frame_route,
            Role::ApiEntry(frame_route) => (route, is_route_final) = (frame_route, true),
            Role::Proxy => return (route, frames.find(|frame| !is_jdk(frame.method.holder))),
        }
    }
    (route, None)
}
