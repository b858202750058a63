//! Loading the well-known classes, and resolving the well-known methods.

use crate::model::meta::globals;
use crate::{ClassId, JResult, Known, KnownMethod, MethodId, Thread};

impl Known {
    /// The class, loaded but not necessarily initialized.
    pub fn load(self, t: &mut Thread) -> JResult<ClassId> {
        self.loaded().map_or_else(|| super::load_boot_class(t, self.name().as_bytes()), Ok)
    }

    pub fn initialize(self, t: &mut Thread) -> JResult<ClassId> {
        let class = self.load(t)?;
        super::initialize(t, class)?;
        Ok(class)
    }
}

impl KnownMethod {
    pub fn resolve(self, t: &mut Thread) -> JResult<MethodId> {
        let cell = &globals().known.methods[self as usize];
        if let Some(method) = cell.get() {
            return Ok(method);
        }
        let row = self.row();
        let mut methods = row.class.load(t)?.methods.links();
        let found = methods.find(|method| method.name == row.name && method.descriptor == row.descriptor);
        Ok(cell.get_or_init(|| found.unwrap_or_else(|| row.missing())))
    }
}
