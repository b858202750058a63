//! Arrays: their allocation, and loads and stores with their checks.

use rjvm_classfile::BasicType;

use super::frame::kind_of;
use crate::builder::{Builder, Step, catch_path_end};
use crate::ir::{ClassId, Cond, Constant, Entry, Kind, Node, Op, Reason, RefStamp, Stamp, Type, Value};
use crate::simplify::Condition;
use crate::simplify::Context;
use crate::vm::{ARRAY_BASE, Elements};

impl Builder<'_> {
    /// What an array holds, if its stamp says that it is one.
    pub fn elements(&self, array: Value) -> Option<Elements> {
        self.program.class_info(self.ref_stamp(array).class?).elements
    }

    /// Pops an array and an index, and checks them.
    fn pop_element(&mut self) -> Step<(Value, Value)> {
        let (mut index, array) = (self.pop(), self.pop());
        if self.is_unrolling() && self.graph.as_object(array).is_some() {
            index = self.speculate_control_value(index)?;
        }
        self.null_check(array)?;
        let in_bounds = Condition::new(Cond::BELOW, index, self.array_length(array));
        self.check(in_bounds, Reason::RangeCheck, Entry::ThrowIndexOutOfBounds, &[array, index])?;
        Ok((array, index))
    }

    fn element_offset(&self, index: Value, kind: Kind) -> Option<u32> {
        u32::try_from(i64::from(ARRAY_BASE) + (self.graph.as_integer(index)? << kind.log2_size())).ok()
    }

    pub(super) fn array_load(&mut self, ty: BasicType) -> Step<Value> {
        let (array, index) = self.pop_element()?;
        let value = self.load_element(array, index, kind_of(ty))?;
        match (self.graph.as_integer(index), self.graph.as_constant(value)) {
            (Some(index), Some(_)) => self.record_constant_load((array, index as u32), value, true),
            _ => {
                self.statistics.unfolded_element_count +=
                    usize::from(ty.is_reference() && self.graph.as_object(array).is_some())
            }
        }
        Ok(value)
    }

    /// Loads an element that lies within its array.
    fn load_element(&mut self, array: Value, index: Value, kind: Kind) -> Step<Value> {
        match self.element_offset(index, kind) {
            Some(offset) => {
                if let Some(value) = self.load_non_escaping(array, offset, kind.ty()) {
                    let is_set = self.graph.as_constant(value).is_some_and(|it| it != Constant::zero(kind.ty()));
                    self.statistics.constant_element_count +=
                        usize::from(is_set && self.program.is_specialization_enabled());
                    return Ok(value);
                }
            }
            None if kind == Kind::Ref => self.path.non_escaping.mark_escaped(array),
            None => {}
        }
        let address = self.graph.as_object(array).zip(self.graph.as_integer(index).map(|index| index as i32));
        let is_in_program = address.is_some_and(|(array, index)| self.record_element_load(array, index));
        if let Some(constant) = address.and_then(|(array, index)| self.program.fold_element(array, index)) {
            self.statistics.constant_element_count += 1;
            return Ok(self.graph.constant(constant));
        }
        let stamp = match self.elements(array) {
            Some(Elements::Instances(class)) => {
                let exact = self.program.class_info(class).is_final;
                Stamp::Ref(RefStamp { non_null: false, class: Some(class), exact })
            }
            _ => kind.stamp(),
        };
        let value = self.append(Node::new(Op::LoadElement(kind), &[array, index], kind.ty()).with_stamp(stamp));
        match address.filter(|_| kind == Kind::Ref) {
            Some((array, index)) => self.speculate_element(array, index, value),
            None if is_in_program => self.speculate_control_value(value),
            None => {
                let is_short = address.is_some_and(|(array, _)| {
                    self.program.array_length(array) <= self.budgets.short_constant_array_length
                });
                self.statistics.numeric_element_count +=
                    usize::from(is_short && self.program.is_specialization_enabled());
                Ok(value)
            }
        }
    }

    /// A clone whose elements are constants, if the array is a short constant one of objects, as an enum's `values` is.
    pub fn clone_constant_array(&mut self, array: Value) -> Step<Option<Value>> {
        let Some(object) = self.graph.as_object(array).filter(|_| self.may_speculate_on_values()) else {
            return Ok(None);
        };
        let length = self.program.array_length(object);
        let holds_objects = matches!(self.program.likely_element(object, 0), Some(Constant::Object(_)));
        if length > self.budgets.short_constant_array_length || !holds_objects {
            return Ok(None);
        }
        let indices: Vec<Value> = (0..length).map(|index| self.graph.int(index)).collect();
        let elements =
            indices.iter().map(|&index| self.load_element(array, index, Kind::Ref)).collect::<Step<Vec<_>>>()?;
        let (class, length) = (self.load_class(array), self.graph.int(length));
        let copy = self.allocate_array(class, Kind::Ref, length);
        indices
            .into_iter()
            .zip(elements)
            .for_each(|(index, element)| self.store_element(copy, index, Kind::Ref, element));
        Ok(Some(copy))
    }

    pub(super) fn array_store(&mut self, ty: BasicType) -> Step {
        let value = self.pop();
        let (array, index) = self.pop_element()?;
        let value = match ty {
            BasicType::Reference => self.store_check(array, value).map(|()| value)?,
            BasicType::Byte if !matches!(self.stamp(value).bounds(), (0..=1, 0..=1)) => {
                let booleans = self.graph.class(self.program.basic_array(BasicType::Boolean));
                let is_boolean = Condition::new(Cond::EQ, self.load_class(array), booleans);
                let (bit, byte) = (self.narrow(value, BasicType::Boolean), self.narrow(value, BasicType::Byte));
                self.select(is_boolean, bit, byte)
            }
            _ => self.narrow(value, ty),
        };
        self.store_element(array, index, kind_of(ty), value);
        Ok(())
    }

    fn store_element(&mut self, array: Value, index: Value, kind: Kind, value: Value) {
        match self.element_offset(index, kind) {
            Some(offset) => self.path.non_escaping.store(array, offset, false, value),
            None => [array, value].into_iter().for_each(|escaping| self.path.non_escaping.mark_escaped(escaping)),
        }
        self.append(Node::new(Op::StoreElement(kind), &[array, index, value], Type::Void));
    }

    /// Continues where an array of references can hold a value.
    fn store_check(&mut self, array: Value, value: Value) -> Step {
        if self.graph.as_constant(value) == Some(Constant::Null) {
            return Ok(());
        }
        // Most arrays are of exactly their declared class.
        let objects = self.program.basic_array(BasicType::Reference);
        let stamp = self.ref_stamp(array);
        if !stamp.exact && self.may_speculate(Reason::ClassProfile) {
            let declared = stamp.class.filter(|_| self.elements(array).is_some()).unwrap_or(objects);
            let is_declared = Condition::new(Cond::EQ, self.load_class(array), self.graph.class(declared));
            self.guard(is_declared, Reason::ClassProfile)?;
        }
        let element = match (self.ref_stamp(array).exact_class(), self.elements(array)) {
            (Some(class), _) if class == objects => return Ok(()),
            (Some(_), Some(Elements::Instances(element))) => {
                if self.ref_stamp(value).class.is_some_and(|class| self.program.is_subtype(class, element)) {
                    return Ok(());
                }
                self.graph.class(element)
            }
            _ => {
                let class = self.load_class(array);
                self.emit(Op::ElementClass, &[class], Type::I32)
            }
        };
        let mut paths = Vec::new();
        let non_null = self.is_non_null(value);
        let checked = self.filter(non_null, 0.9, &mut paths).and_then(|()| {
            let fits = Condition::new(Cond::SUBTYPE, self.load_class(value), element);
            self.check(fits, Reason::ClassCast, Entry::ThrowArrayStore, &[value])
        });
        paths.extend(catch_path_end(checked)?.map(|()| self.leave()));
        self.rejoin(paths)
    }

    /// Pops a length, and allocates an array.
    pub(super) fn new_array(&mut self, class: ClassId) -> Step<Value> {
        let length = self.pop();
        let valid = self.is_non_negative(length);
        self.check(valid, Reason::NegativeArraySize, Entry::ThrowNegativeArraySize, &[length])?;
        let kind = self.program.class_info(class).elements.expect("an array class has elements").kind();
        let class = self.graph.class(class);
        Ok(self.allocate_array(class, kind, length))
    }

    /// Allocates an array whose length is not negative.
    pub fn allocate_array(&mut self, class: Value, kind: Kind, length: Value) -> Value {
        let stamp = match self.graph.as_class(class) {
            Some(class) => RefStamp::exactly(class),
            None => RefStamp { class: Some(self.program.basic_array(BasicType::Reference)), ..RefStamp::NON_NULL },
        };
        let node = Node::new(Op::NewArray(kind), &[class, length], Type::Ref).with_stamp(Stamp::Ref(stamp));
        let state = self.state_before();
        let array = self.append(node.with_state(state));
        self.path.non_escaping.allocate(array);
        array
    }

    fn new_matrix(&mut self, class: ClassId, rows: i32, columns: Value) -> Step<Value> {
        let elements_of = |class| self.program.class_info(class).elements.expect("an array class has elements");
        let Elements::Instances(row_class) = elements_of(class) else { unreachable!("a matrix holds arrays") };
        let kind = elements_of(row_class).kind();
        let valid = self.is_non_negative(columns);
        self.guard(valid, Reason::NegativeArraySize)?;
        let (class, row_class, length) = (self.graph.class(class), self.graph.class(row_class), self.graph.int(rows));
        let matrix = self.allocate_array(class, Kind::Ref, length);
        for index in 0..rows {
            let (index, row) = (self.graph.int(index), self.allocate_array(row_class, kind, columns));
            self.store_element(matrix, index, Kind::Ref, row);
        }
        Ok(matrix)
    }

    pub(super) fn new_multi_array(&mut self, class: ClassId, dimensions: usize) -> Step<Value> {
        let lengths = self.pop_many(dimensions);
        if let &[rows, columns] = &lengths[..]
            && let Some(rows) = self.graph.as_integer(rows)
            && (0..=self.budgets.max_inline_matrix_rows).contains(&rows)
            && self.may_speculate(Reason::NegativeArraySize)
        {
            return self.new_matrix(class, rows as i32, columns);
        }
        let (ints, count) =
            (self.graph.class(self.program.basic_array(BasicType::Int)), self.graph.int(dimensions as i32));
        let array = self.allocate_array(ints, Kind::Int, count);
        for (index, length) in (0..).zip(lengths) {
            let index = self.graph.int(index);
            self.store_element(array, index, Kind::Int, length);
        }
        let call = Node::new(Op::Runtime(Entry::NewMultiArray), &[self.graph.class(class), array], Type::Ref);
        let state = self.state_before();
        self.append_call(call.with_stamp(Stamp::Ref(RefStamp::exactly(class))).with_state(state))
    }
}
