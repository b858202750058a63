//! Assembles bytecode from text, such as `again: iinc 1 -1; iload_1; ifgt again; getfield value`.
//!
//! Statements end at a semicolon or a line break. An operand is a number, a label, or else a symbol of the constant pool.
//! `lookupswitch 0=a 1=b c` has the default `c`, and `.catch from to handler Class` adds a handler, of all without a class.

use rjvm_classfile::Opcode;
use rustc_hash::FxHashMap;

#[derive(Default)]
pub struct Assembly {
    pub code: Vec<u8>,
    pub exception_table: Vec<u8>,
}

/// Assembles `source`, and adds its symbols to the constant pool `symbols`.
pub fn assemble(source: &'static str, symbols: &mut Vec<&'static str>) -> Assembly {
    if symbols.is_empty() {
        symbols.push("the index 0 is reserved");
    }
    let mut assembler = Assembler { labels: FxHashMap::default(), symbols, output: Assembly::default() };
    // The first pass only finds the labels.
    for _ in 0..2 {
        assembler.output = Assembly::default();
        source.split([';', '\n']).for_each(|statement| assembler.add_statement(statement));
    }
    assembler.output
}

struct Assembler<'a> {
    labels: FxHashMap<&'static str, i32>,
    symbols: &'a mut Vec<&'static str>,
    output: Assembly,
}

impl Assembler<'_> {
    fn add_statement(&mut self, statement: &'static str) {
        let bci = self.output.code.len() as i32;
        let mut words = statement.split_whitespace().peekable();
        while let Some(label) = words.next_if(|word| word.ends_with(':')) {
            self.labels.insert(label.trim_end_matches(':'), bci);
        }
        let Some(mnemonic) = words.next() else { return };
        let operands: Vec<_> = words.collect();
        if mnemonic == ".catch" {
            let class = operands.get(3).map_or(0, |class| self.intern_symbol(class));
            let row = [self.find_label(operands[0]), self.find_label(operands[1]), self.find_label(operands[2]), class];
            return self.output.exception_table.extend(row.into_iter().flat_map(|it| (it as u16).to_be_bytes()));
        }
        let opcode = Opcode::ALL.into_iter().find(|it| it.mnemonic() == mnemonic);
        let opcode = opcode.unwrap_or_else(|| panic!("no opcode is called {mnemonic}"));
        self.output.code.push(opcode as u8);
        let Some(length) = opcode.fixed_length() else { return self.add_switch_table(bci, &operands) };
        for (index, operand) in operands.iter().enumerate() {
            let value = match operand.parse() {
                Ok(number) => number,
                Err(_) if mnemonic.starts_with("if") || opcode == Opcode::Goto => self.find_label(operand) - bci,
                Err(_) => self.intern_symbol(operand),
            };
            // The pool index of `multianewarray` is wider than its other operand.
            let width = (length as usize - 1 + operands.len() - 1 - index) / operands.len();
            self.output.code.extend(&value.to_be_bytes()[4 - width..]);
        }
    }

    fn add_switch_table(&mut self, bci: i32, operands: &[&str]) {
        let (default, cases) = operands.split_last().expect("a switch has a default");
        let mut words = vec![self.find_label(default) - bci, cases.len() as i32];
        for (key, label) in cases.iter().map(|case| case.split_once('=').expect("a case is KEY=LABEL")) {
            words.extend([key.parse().unwrap(), self.find_label(label) - bci]);
        }
        let code = &mut self.output.code;
        code.resize(code.len().next_multiple_of(4), 0);
        code.extend(words.into_iter().flat_map(i32::to_be_bytes));
    }

    fn find_label(&self, label: &str) -> i32 {
        self.labels.get(label).copied().unwrap_or_default()
    }

    fn intern_symbol(&mut self, symbol: &'static str) -> i32 {
        let index = self.symbols.iter().position(|&it| it == symbol).unwrap_or_else(|| {
            self.symbols.push(symbol);
            self.symbols.len() - 1
        });
        index as i32
    }
}
