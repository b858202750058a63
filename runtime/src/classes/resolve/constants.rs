//! Loadable constants and call sites (JVMS 5.4.3.5, 5.4.3.6), which `MethodHandleNatives` helps to link.

use rjvm_classfile::pool::reference_kind;
use rjvm_classfile::{BasicType, Constant as Entry, descriptor};

use super::{Resolved, Resolver, Target};
use crate::classes::boxing;
use crate::classes::{find_method, initialize, method_handles, primitive_class, strings};
use crate::gc::roots;
use crate::model::meta::{Meta, Root, Symbol};
use crate::model::{CallSite, ClassId, MethodId};
use crate::{Handle, Known, KnownMethod};

/// What `ldc` pushes.
#[derive(Clone, Copy)]
pub enum Constant {
    Int(i32),
    Float(f32),
    Long(i64),
    Double(f64),
    Null,
    Object(Meta<Root>),
}

/// The value of an entry that is computed.
#[repr(C)]
#[derive(Default)]
struct Value {
    /// The reference, or the box of a primitive.
    object: Root,
    bits: u64,
}

impl Resolver<'_> {
    pub(super) fn constant(&mut self, holder: ClassId, index: u16) -> Resolved<Constant> {
        let constants = holder.constants();
        let value = match constants.get(index) {
            Some(Entry::Integer(value)) => return Ok(Constant::Int(value)),
            Some(Entry::Float(value)) => return Ok(Constant::Float(value)),
            Some(Entry::Long(value)) => return Ok(Constant::Long(value)),
            Some(Entry::Double(value)) => return Ok(Constant::Double(value)),
            Some(Entry::Class(_)) => return Ok(Constant::Object(Meta::of(&self.class(holder, index)?.mirror))),
            _ => self.use_named_classes(holder, index).and_then(|()| self.value(holder, index))?,
        };
        Ok(match constants.loadable_type(index).map(BasicType::on_stack) {
            Some(BasicType::Int) => Constant::Int(value.bits as i32),
            Some(BasicType::Float) => Constant::Float(f32::from_bits(value.bits as u32)),
            Some(BasicType::Long) => Constant::Long(value.bits as i64),
            Some(BasicType::Double) => Constant::Double(f64::from_bits(value.bits)),
            _ if value.object.is_set() => Constant::Object(Meta::of(&value.object)),
            _ => Constant::Null,
        })
    }

    /// Resolves a `String`, `MethodType`, `MethodHandle` or `Dynamic` entry.
    fn value(&mut self, holder: ClassId, index: u16) -> Resolved<Meta<Value>> {
        let constants = holder.constants();
        let procedure = |resolver: &mut Self| {
            resolver.thread()?;
            let object = match constants.get(index) {
                Some(Entry::String(text)) => {
                    Some(strings::intern_mutf8(resolver.thread()?, holder, constants.utf8(text))?)
                }
                Some(Entry::MethodType(descriptor)) => Some(resolver.method_type(holder, constants.utf8(descriptor))?),
                Some(Entry::MethodHandle { kind, member }) => Some(resolver.method_handle(holder, kind, member)?),
                Some(Entry::Dynamic { bootstrap, .. }) => resolver.dynamic_constant(holder, index, bootstrap)?,
                _ => return resolver.wrong_entry(holder, index),
            };
            let t = &*resolver.thread()?;
            let object = object.as_ref().map(|object| object.get(t));
            let is_primitive = constants.loadable_type(index) != Some(BasicType::Reference);
            let bits = object.filter(|_| is_primitive).and_then(boxing::unbox).map_or(0, |(_, bits)| bits);
            let value = holder.arena.alloc_mutable(Value { bits, ..Value::default() }, 0);
            object.inspect(|&object| _ = roots::publish(holder.arena, &value.object, object));
            Ok(value)
        };
        // SAFETY: these kinds of entry are only resolved to values.
        unsafe { self.once(holder, holder.pool.resolution(index), procedure) }
    }

    fn type_of(&mut self, accessor: ClassId, descriptor: &[u8]) -> Resolved<ClassId> {
        match descriptor::class_name(descriptor) {
            Some(name) => self.class_named(accessor, name),
            None => Ok(primitive_class(BasicType::of(descriptor))),
        }
    }

    fn method_type(&mut self, accessor: ClassId, descriptor: &[u8]) -> Resolved<Handle> {
        let parameters = descriptor::parameters(descriptor).map(|parameter| self.type_of(accessor, parameter));
        let parameters = parameters.collect::<Resolved<Vec<_>>>()?;
        let result = self.type_of(accessor, descriptor::result(descriptor))?;
        let t = self.thread()?;
        let class = Known::Class.load(t)?;
        let parameters = t.collect_array(class, parameters, |_, parameter| Ok(parameter))?;
        Ok(t.invoke(KnownMethod::FindMethodHandleType, &[&result, &parameters])?)
    }

    /// The `MethodType` of a method descriptor, or the `Class` of a field descriptor.
    fn type_object(&mut self, accessor: ClassId, descriptor: &[u8]) -> Resolved<Handle> {
        if descriptor.starts_with(b"(") {
            return self.method_type(accessor, descriptor);
        }
        let class = self.type_of(accessor, descriptor)?;
        let t = self.thread()?;
        Ok(t.handle(class.mirror(t)))
    }

    fn method_handle(&mut self, holder: ClassId, kind: u8, member: u16) -> Resolved<Handle> {
        let call = method_handles::invoke_kind(kind);
        let (class, name, descriptor) =
            if call.is_none() { self.member(holder, member)? } else { self.method_member(holder, member)? };
        // The JDK would turn this error into an `IllegalAccessError`.
        if let Some(call) = call
            && let Some(method) = find_method(class, name, descriptor)
            && self.can_access(holder, class, method.holder, method.flags)?
        {
            self.check_receiver(call, class, method)?;
        }
        let ty = self.type_object(holder, &descriptor)?;
        let t = self.thread()?;
        let name = t.new_string_mutf8(&name)?;
        Ok(t.invoke(KnownMethod::LinkMethodHandleConstant, &[&holder, &i32::from(kind), &class, &name, &ty])?)
    }

    /// A loadable entry as an object.
    fn boxed(&mut self, holder: ClassId, index: u16) -> Resolved<Option<Handle>> {
        let (ty, bits) = match holder.constants().get(index) {
            Some(Entry::Integer(value)) => (BasicType::Int, value as u64),
            Some(Entry::Float(value)) => (BasicType::Float, value.to_bits().into()),
            Some(Entry::Long(value)) => (BasicType::Long, value as u64),
            Some(Entry::Double(value)) => (BasicType::Double, value.to_bits()),
            entry => {
                let root = match entry {
                    Some(Entry::Class(_)) => Meta::of(&self.class(holder, index)?.mirror),
                    _ => Meta::of(&self.value(holder, index)?.object),
                };
                let t = self.thread()?;
                return Ok(t.keep(root.get(t)));
            }
        };
        // SAFETY: the value is a primitive.
        Ok(unsafe { boxing::to_object(self.thread()?, ty, bits) }?)
    }

    /// The bootstrap method, the name, the type and the static arguments of a `Dynamic` or `InvokeDynamic` entry.
    fn bootstrap_call(&mut self, holder: ClassId, index: u16, bootstrap: u16) -> Resolved<[Option<Handle>; 4]> {
        let t = self.thread()?;
        // A constant among its own arguments recurses without running Java code, which would check the stack.
        t.check_stack()?;
        let Some(row) = holder.bootstrap_method(bootstrap) else {
            return self.wrong_entry(holder, index);
        };
        let member = holder.constants().member(index);
        let method = self.boxed(holder, row.method)?;
        let ty = self.type_object(holder, member.descriptor)?;
        let arguments = row.arguments().map(|argument| self.boxed(holder, argument)).collect::<Resolved<Vec<_>>>()?;
        let t = self.thread()?;
        let (name, object) = (t.new_string_mutf8(member.name)?, Known::Object.load(t)?);
        let arguments = (!arguments.is_empty()).then(|| t.collect_array(object, arguments, |_, argument| Ok(argument)));
        Ok([method, Some(name), Some(ty), arguments.transpose()?])
    }

    fn dynamic_constant(&mut self, holder: ClassId, index: u16, bootstrap: u16) -> Resolved<Option<Handle>> {
        let [method, name, ty, arguments] = self.bootstrap_call(holder, index, bootstrap)?;
        Ok(self.thread()?.invoke(KnownMethod::LinkDynamicConstant, &[&holder, &method, &name, &ty, &arguments])?)
    }

    /// Links the `invokedynamic` at `bci`. Each instruction is a call site of its own, even if entries are shared.
    pub(super) fn call_site(&mut self, caller: MethodId, bci: u16, index: u16) -> Resolved<Meta<Target>> {
        let holder = caller.source;
        let hash = (caller.bits() ^ u32::from(bci) << 16).wrapping_mul(0x9e37_79b9).rotate_left(12);
        let is_it = |site: Meta<CallSite>| site.caller == caller && site.bci == bci;
        let make = || holder.arena.alloc_mutable(CallSite { caller, bci, resolution: Default::default() }, 0);
        let site = holder.pool.call_sites.find_or_insert(&holder.arena, hash, is_it, make);
        let procedure = |resolver: &mut Self| {
            let Some(Entry::InvokeDynamic { bootstrap, .. }) = holder.constants().get(index) else {
                return resolver.wrong_entry(holder, index);
            };
            let [method, name, ty, arguments] = resolver.bootstrap_call(holder, index, bootstrap)?;
            resolver.invoker(holder, KnownMethod::LinkCallSite, [&holder, &method, &name, &ty, &arguments])
        };
        // SAFETY: a call site is only resolved to a target.
        unsafe { self.once(holder, &site.resolution, procedure) }
    }

    /// Links a call of `MethodHandle.invoke`, `invokeExact` or an access mode of `VarHandle`.
    pub(super) fn polymorphic_call(
        &mut self,
        holder: ClassId,
        declared: MethodId,
        descriptor: Symbol,
    ) -> Resolved<Meta<Target>> {
        let name = self.thread()?.new_string_mutf8(&declared.name)?;
        let ty = self.method_type(holder, &descriptor)?;
        let kind = i32::from(reference_kind::INVOKE_VIRTUAL);
        self.invoker(holder, KnownMethod::LinkMethod, [&holder, &kind, &declared.holder, &name, &ty])
    }

    /// Asks the JDK for a static method that makes a call, and for its appendix.
    fn invoker(
        &mut self,
        holder: ClassId,
        linker: KnownMethod,
        arguments: [&dyn crate::model::value::ToWord; 5],
    ) -> Resolved<Meta<Target>> {
        let t = self.thread()?;
        let object = Known::Object.load(t)?;
        let appendix = t.new_object_array(object, 1)?;
        let [a, b, c, d, e] = arguments;
        let member: Handle = t.invoke(linker, &[a, b, c, d, e, &appendix])?;
        let method = method_handles::target_of(member.get(t)).expect("the JDK gives a resolved method");
        method.holder.keep_with(t, holder.arena);
        initialize(t, method.holder)?;
        let target = holder.arena.alloc_mutable(Target { method, is_invoker: true, appendix: Root::default() }, 0);
        appendix.get(t).element(0).inspect(|&appendix| _ = roots::publish(holder.arena, &target.appendix, appendix));
        Ok(target)
    }
}
