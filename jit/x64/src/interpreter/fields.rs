//! The templates of linked field accesses. A static is a field of its class's mirror.

use dynasmrt::{DynasmApi, DynasmLabelApi};
use rjvm_classfile::BasicType;
use rjvm_runtime::classes::profile::StoreMode;
use rjvm_runtime::execution::constant_fields::{ProtocolStep, Update};
use rjvm_runtime::execution::entries::{Entry, StoreShape};

use super::Generator;
use crate::masm::{RAX, RCX, RDX, RSI};
use crate::offsets::{class, site};

impl Generator<'_> {
    /// Leaves the object in `rdx`, the offset in `rcx` and the field's address in `r10`.
    fn pop_field(&mut self, is_static: bool) {
        if is_static {
            asm!(self; mov edx, [r14 + r13 * 8 + site::WORDS]; mov edx, [rdx + class::MIRROR]);
        } else {
            asm!(self; pop rdx);
            self.null_check(RDX);
        }
        asm!(self; mov ecx, [r14 + r13 * 8 + site::LINK]; lea r10, [rcx + rdx * 8]);
    }

    pub(super) fn get(&mut self, is_static: bool, ty: BasicType) {
        self.pop_field(is_static);
        self.push_from_memory(ty);
    }

    pub(super) fn put(&mut self, is_static: bool, ty: BasicType) {
        let store = self.masm.label();
        let by_runtime = self.cold(move |g| {
            asm!(g; mov esi, StoreShape { ty, update: Update::Set, by_bytecode: true }.bits());
            g.call_runtime(Entry::Store, &[RDX, RCX, RAX, RAX, RSI]);
            g.dispatch(3);
        });
        let special = self.cold(move |g| {
            asm!(g; cmp BYTE [r13 + 1], StoreMode::Final as i8; ja =>by_runtime; jb >volatile);
            if ProtocolStep::InterpretedBytecode.is_enabled() {
                g.masm.jump_if_folded(RDX, by_runtime);
            }
            asm!(g; jmp =>store; volatile:);
            g.store_to_memory(ty);
            asm!(g; lock add DWORD [rsp - 8], 0);
            g.dispatch(3);
        });
        self.pop_value(ty.slots());
        if ty == BasicType::Boolean {
            self.masm.narrow(ty);
        }
        self.pop_field(is_static);
        asm!(self; cmp BYTE [r13 + 1], StoreMode::Plain as i8; jne =>special; =>store);
        self.store_to_memory(ty);
    }
}
