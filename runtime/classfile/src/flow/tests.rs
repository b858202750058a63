//! The analyses and the inlining of subroutines, on methods that are small enough to check by eye.

use expect_test::{Expect, expect};

use super::*;
use crate::Opcode::*;
use crate::{Code, bytecode, subroutines};

const NO_CONSTANTS: [u32; 1] = [0];

/// Lists the instructions of a static method, each with the live locals and the references before it.
fn check(descriptor: &str, code: &[u8], handlers: &[[u16; 4]], expected: Expect) {
    let pool = ConstantPool::from_parts(&[0], &NO_CONSTANTS);
    let exception_table = handlers.iter().flatten().flat_map(|word| word.to_be_bytes()).collect();
    let code = Code { max_stack: 4, max_locals: 3, bytecode: code.into(), exception_table, ..Code::default() };
    let code = subroutines::inline(&code, &pool).unwrap().unwrap_or(code);
    let (exception_table, descriptor) = (&*code.exception_table, descriptor.as_bytes());
    let maps = ReferenceMaps::new(
        Body { code: &code.bytecode, exception_table, max_locals: 3, descriptor, is_static: true },
        &pool,
    );
    let liveness = Liveness::new(&code.bytecode, exception_table, 3);
    let lines = bytecode::instructions(&code.bytecode).map(|instruction| {
        let (bci, map) = (instruction.bci, maps.at(instruction.bci));
        let slots: String =
            (0..3 + map.stack_depth()).map(|slot| if map.is_reference(slot) { 'R' } else { '.' }).collect();
        let targets: String = instruction.targets().map(|target| format!(" {target}")).collect();
        let text = format!("{}{targets}", instruction.opcode);
        let live: Vec<usize> = liveness.live_before(bci).iter().collect();
        format!("{bci:<3}{text:<13}{}|{:<4} live {live:?}\n", &slots[..3], &slots[3..])
    });
    let handlers = code.handlers().map(|handler| format!("{}..{} -> {}\n", handler.start, handler.end, handler.target));
    expected.assert_eq(&lines.chain(handlers).collect::<String>());
}

#[test]
fn a_local_is_a_reference_only_if_it_is_on_all_paths() {
    let code = [Iload0 as u8, Ifeq as u8, 0, 5, Aload1 as u8, Astore0 as u8, Aload1 as u8, Areturn as u8];
    check(
        "(ILa;)La;",
        &code,
        &[],
        expect![[r#"
        0  iload_0      .R.|     live [0, 1]
        1  ifeq 6       .R.|.    live [1]
        4  aload_1      .R.|     live [1]
        5  astore_0     .R.|R    live [1]
        6  aload_1      .R.|     live [1]
        7  areturn      .R.|R    live []
    "#]],
    );
}

#[test]
fn a_long_takes_two_slots() {
    let code = [Aload1, Lconst0, Dup2X1, Lstore0, Areturn].map(|opcode| opcode as u8);
    check(
        "(La;La;)La;",
        &code,
        &[],
        expect![[r#"
        0  aload_1      RR.|     live [1]
        1  lconst_0     RR.|R    live []
        2  dup2_x1      RR.|R..  live []
        3  lstore_0     RR.|..R.. live []
        4  areturn      ...|..R  live []
    "#]],
    );
}

#[test]
fn a_handler_sees_the_locals_of_its_whole_range() {
    let code = [AconstNull, Astore0, Iconst0, Istore1, Return, Aload0, Athrow].map(|opcode| opcode as u8);
    check(
        "(La;La;)V",
        &code,
        &[[0, 5, 5, 0]],
        expect![[r#"
        0  aconst_null  RR.|     live [0]
        1  astore_0     RR.|R    live [0]
        2  iconst_0     RR.|     live [0]
        3  istore_1     RR.|.    live [0]
        4  return       R..|     live [0]
        5  aload_0      R..|R    live [0]
        6  athrow       R..|RR   live []
        0..5 -> 5
    "#]],
    );
}

#[test]
fn a_subroutine_is_copied_for_each_call_with_its_handlers() {
    let calls = [Jsr as u8, 0, 7, Jsr as u8, 0, 4, Return as u8];
    let code = [&calls[..], &[Astore2 as u8, Iinc as u8, 0, 1, Ret as u8, 2, Athrow as u8]].concat();
    check(
        "(I)V",
        &code,
        &[[8, 11, 13, 0]],
        expect![[r#"
        0  aconst_null  ...|     live [0]
        1  goto 10      ...|R    live [0]
        4  aconst_null  ..R|     live [0]
        5  goto 17      ..R|R    live [0]
        8  return       ..R|     live []
        9  athrow       ..R|R    live []
        10 astore_2     ...|R    live [0]
        11 iinc         ..R|     live [0]
        14 goto 4       ..R|     live [0]
        17 astore_2     ..R|R    live [0]
        18 iinc         ..R|     live [0]
        21 goto 8       ..R|     live []
        11..14 -> 9
        18..21 -> 9
    "#]],
    );
}

#[test]
fn inlining_stops_at_the_size_limit() {
    // Each level calls the next twice.
    let level = |local| [Astore as u8, local, Jsr as u8, 0, 8, Jsr as u8, 0, 5, Ret as u8, local];
    let mut bytes = vec![Jsr as u8, 0, 4, Return as u8];
    bytes.extend((0..30).flat_map(level).chain([Astore as u8, 30, Ret as u8, 30]));
    let code = Code { max_stack: 1, max_locals: 31, bytecode: bytes.into(), ..Code::default() };
    let error = subroutines::inline(&code, &ConstantPool::from_parts(&[0], &NO_CONSTANTS)).unwrap_err();
    assert!(error.contains("too large"), "{error}");
}
