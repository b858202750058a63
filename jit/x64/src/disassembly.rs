//! Machine code as text, for `-XX:+PrintAssembly` and for tests of emitters.

use std::fmt::Write;

use iced_x86::{Decoder, DecoderOptions, Formatter, IntelFormatter};

/// One decoded instruction.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Line {
    pub address: u64,
    /// The address of the next instruction.
    pub end: u64,
    /// The instruction in Intel syntax.
    pub text: String,
    /// Where it goes, if it is a direct jump or call.
    pub target: Option<u64>,
}

/// Decodes `code`, which is taken to lie at `address`.
pub fn disassemble(code: &[u8], address: u64) -> Vec<Line> {
    let mut formatter = IntelFormatter::new();
    let options = formatter.options_mut();
    options.set_space_after_operand_separator(true);
    options.set_hex_prefix("0x");
    options.set_hex_suffix("");
    options.set_uppercase_hex(false);
    options.set_branch_leading_zeros(false);
    let lines = Decoder::with_ip(64, code, address, DecoderOptions::NONE).into_iter().map(|instruction| {
        let mut text = String::new();
        formatter.format(&instruction, &mut text);
        let target = Some(instruction.near_branch_target()).filter(|&target| target != 0);
        Line { address: instruction.ip(), end: instruction.next_ip(), text, target }
    });
    lines.collect()
}

/// A listing of `code`, one instruction a line, with the lines that `annotate` has to say of each.
pub fn listing(code: &[u8], address: u64, mut annotate: impl FnMut(&Line) -> Option<String>) -> String {
    let mut listing = String::new();
    for line in disassemble(code, address) {
        let written = match annotate(&line) {
            Some(remark) => {
                let remark = remark.replace('\n', &format!("\n{:62} ; ", ""));
                writeln!(listing, "  {:#010x}: {:<48} ; {remark}", line.address, line.text)
            }
            None => writeln!(listing, "  {:#010x}: {}", line.address, line.text),
        };
        written.expect("a string takes any text");
    }
    listing
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_listing_shows_addresses_and_remarks() {
        let code = [0x8b, 0x04, 0xfd, 0x10, 0, 0, 0, 0xe8, 0xf4, 0xff, 0xff, 0xff];
        let text = listing(&code, 0x1000, |line| (line.target == Some(0x1000)).then(|| "itself".to_owned()));
        let lines: Vec<String> =
            text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
        assert_eq!(lines, ["0x00001000: mov eax, [rdi*8+0x10]", "0x00001007: call 0x1000 ; itself"]);
    }
}
