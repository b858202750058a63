//! Reads a graph from text, with the classes and methods of [`TestVm`]. Values and blocks keep their numbers.
//!
//! An operation is recognized by printing the candidates, so its spelling is defined once.

use std::str::FromStr;

use cranelift_entity::EntityRef;

use super::TestVm;
use super::print::{field, mnemonic, words};
use crate::ir::*;

type Result<T> = std::result::Result<T, String>;

/// The error names the line that could not be read.
pub fn parse(text: &str) -> Result<Graph> {
    let mut graph = Graph::new(MethodId(0), None);
    for token in text.lines().flat_map(tokens) {
        while numbered(token, 'v').is_some_and(|number: usize| number >= graph.nodes.len()) {
            graph.nodes.push(Node::new(Op::Virtual, &[], Type::Ref));
        }
        while numbered(token, 'b').is_some_and(|number: usize| number >= graph.blocks.len()) {
            graph.add_block(1.0);
        }
    }
    let mut parser = Parser { block: graph.entry, graph, tokens: Vec::new() };
    for line in text.lines().filter(|line| !line.trim().is_empty()) {
        parser.tokens = tokens(line).into_iter().rev().collect();
        parser.line().map_err(|error| format!("{error} in `{}`", line.trim()))?;
    }
    Ok(parser.graph)
}

/// Brackets and bars are tokens. Commas and a word's last colon only separate. Names in angle brackets stay whole.
fn tokens(line: &str) -> Vec<&str> {
    let mut tokens = Vec::new();
    let (mut start, mut in_name) = (0, false);
    for (index, c) in line.char_indices().chain([(line.len(), ' ')]) {
        in_name = c == '<' || in_name && c != '>';
        if !in_name && " ,()[]{}|".contains(c) {
            tokens.push(line[start..index].trim_end_matches(':'));
            tokens.extend((!" ,".contains(c)).then(|| &line[index..=index]));
            start = index + 1;
        }
    }
    tokens.retain(|token| !token.is_empty());
    tokens
}

fn numbered<T: FromStr>(token: &str, prefix: char) -> Option<T> {
    token.strip_prefix(prefix)?.parse().ok()
}

fn suffixed<T: FromStr>(token: &str, suffix: char) -> Option<T> {
    token.strip_suffix(suffix)?.parse().ok()
}

fn name_in(token: &str) -> Option<&str> {
    Some(token.split_once('<')?.1.split_once('>')?.0)
}

fn class_in(token: &str) -> Option<ClassId> {
    TestVm::class(name_in(token)?)
}

fn number_in(token: &str) -> u32 {
    token.split(['.', '>', '@']).find_map(|word| word.parse().ok()).unwrap_or(0)
}

const KINDS: [Kind; 8] =
    [Kind::Byte, Kind::Char, Kind::Short, Kind::Int, Kind::Long, Kind::Float, Kind::Double, Kind::Ref];

fn fields_like(token: &str) -> [Field; 8] {
    KINDS.map(|kind| Field { offset: number_in(token), kind, holder: class_in(token) })
}

/// The operations with the class, method and number that a mnemonic holds.
fn operations_like(token: &str) -> Vec<Op> {
    use crate::ir::{Binary::*, Conversion::*, Op::*, Unary::*};
    let number = number_in(token);
    let mut ops =
        vec![Fma, LoadClass, ElementClass, ClassMirror, VirtualMethod, LoadMark, ArrayLength, KeepAlive, Poll];
    ops.extend([MonitorEnter, MonitorExit, CaughtException, Jump, Catch, Return, Unwind, Unreachable]);
    ops.extend([LoadFaultFlag, ClearFaultFlag]);
    ops.extend([Compare { unordered: -1 }, Compare { unordered: 0 }, Compare { unordered: 1 }, OsrSlot(number as u16)]);
    ops.extend([Switch(KeysId::new(0)), Call(CallTarget::Virtual(number)), Call(CallTarget::Dynamic)]);
    ops.extend([Neg, Abs, Sqrt, Floor, Ceil, Rint, LeadingZeros, TrailingZeros, BitCount, ReverseBytes].map(Op::Unary));
    ops.extend([Add, Sub, Mul, Div, Rem, UnsignedDiv, UnsignedRem, MulHigh, UnsignedMulHigh].map(Op::Binary));
    ops.extend([And, Or, Xor, Shl, Shr, UnsignedShr, RotateLeft, Min, Max].map(Op::Binary));
    ops.extend([Numeric, ZeroExtend, Bits, ToByte, ToChar, ToShort].map(Convert));
    ops.extend([crate::ir::Fence::Compiler, crate::ir::Fence::Full, crate::ir::Fence::SpinWait].map(Op::Fence));
    ops.extend(
        class_in(token).into_iter().flat_map(|class| {
            [New { class, size: number }, Op::Box(class), Call(CallTarget::Interface(class, number))]
        }),
    );
    ops.extend(name_in(token).and_then(TestVm::method).map(|method| Call(CallTarget::Direct(method))));
    let reasons = crate::ir::Reason::ALL;
    ops.extend(reasons.map(Deopt));
    for test in
        [Test::Eq, Test::Lt, Test::Below, Test::Disjoint, Test::FloatEq, Test::FloatLt, Test::FloatLe, Test::Subtype]
    {
        for cond in [Cond::new(test), Cond::new(test).negate()] {
            ops.extend([Select(cond), Branch(cond)].into_iter().chain(reasons.map(|reason| Guard(cond, reason))));
        }
    }
    for field @ Field { kind, .. } in fields_like(token) {
        ops.extend([
            LoadElement(kind),
            StoreElement(kind),
            ArrayCopy(kind),
            NewArray(kind),
            LoadMeta(field),
            LoadThread(field),
        ]);
        for access in (0..=Access::all().bits()).map(Access::from_bits_truncate) {
            ops.extend([
                LoadField(field, access),
                StoreField(field, access),
                LoadRaw(kind, access),
                StoreRaw(kind, access),
            ]);
        }
    }
    ops
}

struct Parser<'a> {
    graph: Graph,
    block: Block,
    /// The rest of the line, backwards.
    tokens: Vec<&'a str>,
}

impl<'a> Parser<'a> {
    /// Takes the next token if it can be read.
    fn accept<T>(&mut self, read: impl FnOnce(&'a str) -> Option<T>) -> Option<T> {
        let item = read(self.tokens.last()?)?;
        self.tokens.pop();
        Some(item)
    }

    fn expect<T>(&mut self, what: &str, read: impl FnOnce(&'a str) -> Option<T>) -> Result<T> {
        self.accept(read).ok_or_else(|| format!("expected {what} at `{}`", self.tokens.last().unwrap_or(&"")))
    }

    fn skip(&mut self, word: &str) -> bool {
        self.accept(|token| (token == word).then_some(())).is_some()
    }

    fn require(&mut self, word: &str) -> Result<()> {
        self.expect(word, |token| (token == word).then_some(()))
    }

    fn line(&mut self) -> Result<()> {
        match self.accept(|token| numbered(token, 'b')) {
            Some(number) => self.header(Block::new(number))?,
            None => self.instruction()?,
        }
        self.tokens.last().map_or(Ok(()), |token| Err(format!("unexpected `{token}`")))
    }

    fn header(&mut self, block: Block) -> Result<()> {
        self.block = block;
        if self.skip("(") {
            while let Some(param) = self.definition()? {
                self.graph[block].params.push(param);
            }
            self.require(")")?;
        }
        self.graph[block].frequency = self.accept(|token| numbered(token, 'x')).unwrap_or(1.0);
        self.graph[block].loop_state = self.state()?;
        Ok(())
    }

    /// Reads `v1: type`, and makes the value a parameter.
    fn definition(&mut self) -> Result<Option<Value>> {
        let Some(value) = self.accept(|token| numbered(token, 'v')).map(Value::new) else { return Ok(None) };
        self.graph[value] = self.expect("a type", |token| {
            let ty = [Type::I32, Type::I64, Type::F32, Type::F64, Type::Ref]
                .into_iter()
                .find(|ty| token.starts_with(&words(ty)))?;
            let stamp = match token.split_once(':').and_then(|(_, range)| range.split_once("..")) {
                Some((min, max)) => Stamp::Int { min: min.parse().ok()?, max: max.parse().ok()? },
                None if ty == Type::Ref => Stamp::Ref(RefStamp {
                    non_null: token.contains('!'),
                    class: class_in(token),
                    exact: token.contains('='),
                }),
                None => Stamp::of(ty),
            };
            Some(Node::new(Op::Param, &[], ty).with_stamp(stamp))
        })?;
        Ok(Some(value))
    }

    fn instruction(&mut self) -> Result<()> {
        let value = match self.definition()? {
            Some(value) => self.require("=").map(|()| value)?,
            None => self.graph.nodes.push(Node::new(Op::Param, &[], Type::Void)),
        };
        let vm = TestVm::default();
        let mut op = self.expect("an operation", |token| {
            operations_like(token).into_iter().find(|&op| mnemonic(op, &vm) == token)
        })?;
        self.graph[value].args = self.values().into();
        if let Op::Switch(id) = &mut op {
            self.require("[")?;
            let keys = std::iter::from_fn(|| self.accept(|token| token.parse().ok())).collect();
            *id = self.graph.keys.push(keys);
            self.require("]")?;
        }
        if op.needs_state() && !self.tokens.last().is_some_and(|token| token.starts_with('@')) {
            self.tokens.extend(["]", "[", "@0"]);
        }
        (self.graph[value].op, self.graph[value].state) = (op, self.state()?);
        self.graph[self.block].insts.push(value);
        if self.skip("->") { self.edges() } else { Ok(()) }
    }

    fn edges(&mut self) -> Result<()> {
        let count = self.tokens.iter().filter(|token| numbered::<usize>(token, 'b').is_some()).count();
        while let Some(target) = self.accept(|token| numbered(token, 'b')).map(Block::new) {
            let mut args = Vec::new();
            if self.skip("(") {
                args = self.values();
                self.require(")")?;
            }
            let probability =
                self.accept(|token| suffixed::<f32>(token, '%')).map_or(1.0 / count as f32, |percent| percent / 100.0);
            self.graph[self.block].successors.push(Edge::new(target, &args, probability));
        }
        Ok(())
    }

    fn value(&mut self) -> Option<Value> {
        if self.skip("_") {
            return Some(Value::DEAD);
        }
        let constant = self.accept(|token| {
            (token.parse().ok().map(Constant::I32))
                .or(suffixed(token, 'L').map(Constant::I64))
                .or(suffixed(token, 'F').map(|x: f32| Constant::F32(x.to_bits())))
                .or(suffixed(token, 'D').map(|x: f64| Constant::F64(x.to_bits())))
                .or(numbered(token, '#').map(|number| Constant::Object(ConstId(number))))
                .or(token.strip_prefix('&').and_then(TestVm::method).map(Constant::Method))
                .or(token.strip_prefix("stub.").and_then(|address| address.parse().ok()).map(Constant::CallStub))
                .or((token == "null").then_some(Constant::Null))
                .or(class_in(token).filter(|_| token.starts_with('<')).map(Constant::Class))
        });
        match constant {
            Some(constant) => Some(self.graph.constant(constant)),
            None => self.accept(|token| numbered(token, 'v')).map(Value::new),
        }
    }

    fn values(&mut self) -> Vec<Value> {
        std::iter::from_fn(|| self.value()).collect()
    }

    fn state(&mut self) -> Result<Option<StateId>> {
        let Some(state) = self.frame()? else { return Ok(None) };
        while self.skip("{") {
            let object = self.object()?;
            self.graph[state].objects.push(object);
        }
        Ok(Some(state))
    }

    fn frame(&mut self) -> Result<Option<StateId>> {
        let Some(position) = self.accept(|token| token.starts_with('@').then_some(token)) else { return Ok(None) };
        let method = name_in(position).map_or(Some(self.graph.method), TestVm::method).ok_or("unknown method")?;
        self.require("[")?;
        let mut slots = self.values();
        let locals = slots.len() as u16;
        if self.skip("|") {
            slots.extend(self.values());
        }
        self.require("]")?;
        let lock = if self.skip("lock") { self.value() } else { None };
        let resume = if self.skip("after") { Resume::After } else { Resume::Reexecute };
        let (caller, bci, objects) = (self.frame()?, number_in(position), Vec::new());
        Ok(Some(self.graph.states.push(FrameState { caller, method, bci, resume, locals, slots, lock, objects })))
    }

    fn object(&mut self) -> Result<VirtualObject> {
        let id = Value::new(self.expect("a value", |token| numbered(token, 'v'))?);
        let class = self.expect("a class", class_in)?;
        let [length, cache, locks] = ["length", "cache", "locks"]
            .map(|word| self.skip(word).then(|| self.accept(|token| token.parse().ok()))?);
        let mut fields = Vec::new();
        let vm = TestVm::default();
        while let Some(field) =
            self.accept(|token| fields_like(token).into_iter().find(|&like| field(like, &vm) == token))
        {
            fields.push(VirtualField { field, value: self.value().ok_or("expected a value")? });
        }
        self.require("}")?;
        Ok(VirtualObject { id, class, length, fields, locks: locks.unwrap_or(0), cache: cache.map(ConstId) })
    }
}

#[cfg(test)]
mod tests {
    use super::{TestVm, parse};
    use crate::text::print;

    #[test]
    fn printing_what_was_parsed_gives_the_same_text() {
        let text = "\
b0(v0: i32:0..9, v1: ref!<Shape>):
  v2: ref!=<int[]> = new_array.int <int[]>, v0 @<callee>3 [v0, _ | v4] lock v1 @8 [1L, _] after {v4 <Point> locks 1, int.8 v0}
  store_field.double<Shape>.16.ordered v1, -0.0D
  switch v0 [1, 5] -> b1(#2) 50%, b1(null) 25%, b2 25%
b1(v3: ref) x0.75:
  return v3
b2 x0.25:
  deopt.unreached
";
        assert_eq!(print(&parse(text).unwrap(), &TestVm::default()), text);
    }

    #[test]
    fn an_error_names_its_line() {
        assert_eq!(parse("b0:\n  leap -> b0").unwrap_err(), "expected an operation at `leap` in `leap -> b0`");
    }
}
