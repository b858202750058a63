//! Runs random allocated functions on a model of the machine, under a collector that moves everything at each
//! safepoint, and checks that every operand is found where the allocator says.

use rustc_hash::FxHashMap;

use super::{Allocation, Location, allocate};
use crate::machine::function::{BlockData, Content, Function, Instruction};
use crate::machine::operand::{Constraint, Operand, Role, VReg};
use crate::machine::registers::{ALLOCATABLE, ARGUMENTS, PRESERVED_BY_C, PRegSet, R11, RAX, RDX, general};

#[derive(Clone, Copy, PartialEq)]
enum Step {
    Compute,
    Leaf,
    Poll,
    Call,
}

impl Instruction for Step {
    fn is_safepoint(&self) -> bool {
        matches!(self, Step::Poll | Step::Call)
    }

    fn is_removable(&self) -> bool {
        false
    }

    fn clobbers(&self) -> PRegSet {
        match self {
            Step::Call => ALLOCATABLE,
            Step::Leaf => ALLOCATABLE - PRESERVED_BY_C,
            Step::Compute | Step::Poll => PRegSet::EMPTY,
        }
    }
}

struct Random(u64);

impl Random {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 33) as usize % bound
    }
}

/// Builds nested diamonds and loops. `visible` holds the references that dominate the open block, the last one.
struct Generator {
    function: Function<Step>,
    visible: Vec<VReg>,
    random: Random,
}

impl Generator {
    fn new(seed: u64) -> Generator {
        Generator { function: Function::with_capacity(0), visible: Vec::new(), random: Random(seed) }
    }

    fn open(&mut self, predecessors: &[usize], parameters: usize) -> usize {
        let frequency = [0.001, 0.5, 1.0, 1.0, 20.0][self.random.below(5)];
        self.open_with(predecessors, parameters, frequency)
    }

    fn open_with(&mut self, predecessors: &[usize], parameters: usize, frequency: f32) -> usize {
        let index = self.function.blocks.len();
        predecessors.iter().for_each(|&predecessor| self.function.blocks[predecessor].successors.push(index));
        let (start, parameters) = (self.function.code.len() as u32, (0..parameters).map(|_| self.fresh()).collect());
        let cold = frequency < 0.01;
        self.function.blocks.push(BlockData {
            instructions: start..start,
            parameters,
            frequency,
            cold,
            ..BlockData::default()
        });
        index
    }

    fn close(&mut self, step: Step, operands: &[Operand], arguments: usize) -> usize {
        self.function.code.push(step, operands);
        let index = self.function.blocks.len() - 1;
        self.function.blocks[index].arguments = (0..arguments).map(|_| self.pick()).collect();
        self.function.blocks[index].instructions.end = self.function.code.len() as u32;
        index
    }

    fn fresh(&mut self) -> VReg {
        self.visible.push(self.function.new_register(Content::Reference));
        self.visible[self.visible.len() - 1]
    }

    fn pick(&mut self) -> VReg {
        let recent = if self.random.below(2) == 0 { self.visible.len().min(3) } else { self.visible.len() };
        self.visible[self.visible.len() - 1 - self.random.below(recent)]
    }

    fn define(&mut self, count: usize) {
        for _ in 0..count {
            let result = Operand::reg_def(self.fresh());
            self.function.code.push(Step::Compute, &[result]);
        }
    }

    fn statements(&mut self, depth: usize) {
        for _ in 0..2 + self.random.below(7) {
            let [a, b, c] = [(); 3].map(|()| self.pick());
            let (rax, rdx) = (general(RAX), general(RDX));
            let operands = match self.random.below(if depth < 3 { 14 } else { 12 }) {
                0..=2 => vec![Operand::reg_use(a), Operand::any_use(b), Operand::reg_def(self.fresh())],
                3..=4 => vec![Operand::any_use(b), Operand::reg_use(a), Operand::reg_reuse_def(self.fresh())],
                5 => vec![Operand::reg_use(a), Operand::kept(b), Operand::kept(c)],
                6 => vec![Operand::reg_use(a), Operand::reg_fixed_def_at_start(self.fresh(), rax)],
                7 => vec![
                    Operand::reg_fixed_use(a, rax),
                    Operand::reg_use_at_end(b),
                    Operand::reg_fixed_def(self.fresh(), rdx),
                ],
                8 => vec![Operand::reg_use(a), Operand::reg_reuse_def(self.fresh()), Operand::reg_fixed_use(b, rdx)],
                choice => {
                    match choice {
                        9..=11 => self.call([Step::Poll, Step::Call, Step::Leaf][choice - 9]),
                        12 => self.diamond(depth + 1),
                        _ => self.repeat(depth + 1),
                    }
                    continue;
                }
            };
            self.function.code.push(Step::Compute, &operands);
        }
    }

    fn call(&mut self, step: Step) {
        let mut operands: Vec<_> = (0..self.random.below(4)).map(|_| Operand::kept(self.pick())).collect();
        if step == Step::Poll {
            operands.extend([Operand::reg_use(self.pick()), Operand::reg_def_at_start(self.fresh())]);
        } else {
            for &register in &ARGUMENTS[..self.random.below(7)] {
                operands.push(Operand::reg_fixed_use(self.pick(), general(register)));
            }
            operands.push(Operand::reg_fixed_def(self.fresh(), general(RAX)));
        }
        let block = self.close(step, &operands, 0);
        self.open(&[block], 0);
    }

    fn diamond(&mut self, depth: usize) {
        let step = if self.random.below(4) == 0 { Step::Call } else { Step::Compute };
        let operands =
            [Operand::reg_fixed_use(self.pick(), general(RDX)), Operand::reg_fixed_def(self.fresh(), general(RAX))];
        let (fork, visible, merged) = (self.close(step, &operands, 0), self.visible.len(), self.random.below(16));
        let arms = [(); 2].map(|()| {
            self.open(&[fork], 0);
            self.statements(depth);
            let end = self.close(Step::Compute, &[], merged);
            self.visible.truncate(visible);
            end
        });
        self.open(&arms, merged);
    }

    fn repeat(&mut self, depth: usize) {
        let carried = self.random.below(16);
        let before = self.close(Step::Compute, &[], carried);
        let header = self.open(&[before], carried);
        self.statements(depth);
        let (test, visible) = (self.close(Step::Compute, &[], 0), self.visible.len());
        self.open(&[test], 0);
        self.statements(depth);
        let latch = self.close(Step::Compute, &[], carried);
        self.function.blocks[latch].successors.push(header);
        self.visible.truncate(visible);
        self.open(&[test], 0);
    }
}

fn generate(seed: u64) -> Function<Step> {
    let mut generator = Generator::new(seed);
    generator.open(&[], 0);
    let count = 2 + generator.random.below(20);
    generator.define(count);
    generator.statements(0);
    let results: Vec<_> = (0..8).map(|_| Operand::any_use(generator.pick())).collect();
    generator.close(Step::Compute, &results, 0);
    generator.function.finish();
    generator.function
}

/// Runs one path, and tells whether every operand was in its place. A collection leaves only the roots valid;
/// `omitted` of those are left out, to show that the simulation notices.
fn runs_correctly(function: &Function<Step>, allocation: &Allocation, seed: u64, omitted: usize) -> bool {
    let (mut random, mut expected) = (Random(seed), vec![0; function.register_count()]);
    let mut machine = FxHashMap::<Location, usize>::default();
    let (mut block, mut objects) = (0, 0);
    loop {
        let data = &function.blocks[block];
        for index in data.indices() {
            for next in allocation.moves(index..index + 1) {
                machine.insert(next.to, machine.get(&next.from).copied().unwrap_or(0));
            }
            let (step, locations) =
                (function.code.instruction(index), &allocation.locations[function.code.first_operand(index)..]);
            let operands = || function.code.operands(index).iter().zip(locations);
            let is_allowed = |(at, (operand, location)): (usize, (&Operand, &Location))| match operand.constraint {
                Constraint::Any => true,
                Constraint::Register => location.register().is_some_and(|register| ALLOCATABLE.contains(register)),
                Constraint::Fixed(register) => location.register() == Some(register),
                Constraint::Reuse => *location == locations[at - 1],
            };
            if !operands().enumerate().all(is_allowed) {
                return false;
            }
            for role in [Role::EarlyDef, Role::Use, Role::Def, Role::LateUse] {
                if role == Role::Def {
                    step.clobbers()
                        .iter()
                        .chain([general(R11)])
                        .for_each(|register| _ = machine.remove(&Location::Register(register)));
                    let survives = |location: &Location| {
                        allocation.roots(index).iter().skip(omitted).any(|root| root.location == *location)
                            || operands().any(|(operand, own)| operand.is_def() && own == location)
                    };
                    machine.retain(|location, _| !step.is_safepoint() || survives(location));
                }
                for (operand, &location) in operands().filter(|(operand, _)| operand.role == role) {
                    if operand.is_def() {
                        objects += 1;
                        expected[operand.vreg.index()] = objects;
                        machine.insert(location, objects);
                    } else if machine.get(&location) != Some(&expected[operand.vreg.index()]) {
                        return false;
                    }
                }
            }
            // The collector would take anything else for a reference.
            if !allocation
                .roots(index)
                .iter()
                .skip(omitted)
                .all(|root| machine.get(&root.location).is_some_and(|&object| object != 0))
            {
                return false;
            }
        }
        if data.successors.is_empty() {
            return true;
        }
        block = data.successors[random.below(data.successors.len())];
        let passed: Vec<_> = data.arguments.iter().map(|argument| expected[argument.index()]).collect();
        function.blocks[block]
            .parameters
            .iter()
            .zip(passed)
            .for_each(|(parameter, object)| expected[parameter.index()] = object);
    }
}

fn failing_seeds(count: u64, omitted: usize) -> Vec<u64> {
    let fails = |&seed: &u64| {
        let function = generate(seed);
        let allocation = allocate(&function);
        (0..4).any(|path| !runs_correctly(&function, &allocation, seed * 4 + path, omitted))
    };
    (0..count).filter(fails).collect()
}

#[test]
fn every_operand_is_in_its_place_and_none_is_stale() {
    assert_eq!(failing_seeds(1000, 0), [] as [u64; 0]);
}

#[test]
fn a_map_that_lacks_a_root_is_noticed() {
    assert!(failing_seeds(40, 1).len() >= 20);
}

#[test]
fn a_cold_call_and_idle_values_cost_a_hot_loop_no_moves() {
    let mut generator = Generator::new(0);
    generator.open_with(&[], 0, 1.0);
    generator.define(30);
    let (used, idle) = generator.visible.split_at(8);
    let (used, idle): (Vec<_>, Vec<_>) = (used.to_vec(), idle.iter().copied().map(Operand::kept).collect());
    let before = generator.close(Step::Compute, &[], 0);
    let header = generator.open_with(&[before], 0, 100.0);
    used.iter().for_each(|&value| generator.function.code.push(Step::Compute, &[Operand::reg_use(value)]));
    generator.close(Step::Compute, &idle, 0);
    let likely = generator.open_with(&[header], 0, 99.0);
    generator.close(Step::Compute, &[], 0);
    let rare = generator.open_with(&[header], 0, 0.001);
    generator.close(Step::Call, &idle, 0);
    let returned = generator.open_with(&[rare], 0, 0.001);
    generator.close(Step::Compute, &[], 0);
    let latch = generator.open_with(&[likely, returned], 0, 99.0);
    generator.close(Step::Compute, &[], 0);
    generator.function.blocks[latch].successors.push(header);
    generator.function.finish();

    let allocation = allocate(&generator.function);
    let moves_in = |block: usize| allocation.moves(generator.function.blocks[block].indices()).len();
    assert_eq!([header, likely, latch].map(moves_in), [0; 3]);
    assert!(moves_in(returned) >= used.len());
}
