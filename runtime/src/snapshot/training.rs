//! Profiles in snapshots: what a training run learned, and what must not be stored.

use std::sync::atomic::Ordering::Relaxed;

use rjvm_classfile::bytecode::{Instruction, Op};
use serde::{Deserialize, Serialize};

use crate::classes::profile::{Call, Profile, Quick, Seen};
use crate::execution::linking;
use crate::execution::tiering;
use crate::gc::roots;
use crate::model::meta::Meta;
use crate::model::thread::Thread;
use crate::model::{Class, ClassId, Method};

/// A method that was hot in training is compiled after this share of the usual calls. That lets the classes that it uses
/// be initialized first.
const HEAD_START: u32 = 16;

/// What the interpreter saw of a method, with classes named by the caller's numbers.
#[derive(Serialize, Deserialize)]
pub struct Trained {
    /// The positions of the instructions that were linked.
    pub linked: Vec<u16>,
    /// Only for a method that became hot.
    counts: Option<Counts>,
}

#[derive(Serialize, Deserialize)]
struct Counts {
    calls: u32,
    back_edges: u32,
    /// A position, and the flags and traps there.
    seen: Vec<(u32, u16)>,
    /// A position whose link counts jumps, and that count.
    taken: Vec<(u32, u32)>,
    not_taken: Vec<(u32, u32)>,
    /// A position, how often it was executed, and the classes there with their counts.
    executed: Vec<(u32, u16, ClassCounts)>,
}

type ClassCounts = Vec<(u32, u16)>;

impl Profile {
    fn is_hot(&self) -> bool {
        self.calls.load(Relaxed) >= tiering::get_call_threshold()
            || self.back_edges.load(Relaxed) >= tiering::get_back_edge_threshold()
    }

    /// `number` gives the number of a class that the assembly will know.
    pub fn export(&self, number: impl Fn(ClassId) -> Option<u32>) -> Trained {
        let counts = self.is_hot().then(|| {
            let (calls, back_edges) = (self.calls.load(Relaxed), self.back_edges.load(Relaxed));
            let mut counts =
                Counts { calls, back_edges, seen: vec![], taken: vec![], not_taken: vec![], executed: vec![] };
            self.instructions().for_each(|instruction| self.export_site(instruction, &number, &mut counts));
            counts
        });
        Trained { linked: self.linked().map(|instruction| instruction.bci as u16).collect(), counts }
    }

    fn export_site(
        &self,
        Instruction { bci, op, .. }: Instruction<'_>,
        number: impl Fn(ClassId) -> Option<u32>,
        counts: &mut Counts,
    ) {
        let seen = self.head(bci).seen.load(Relaxed);
        counts.seen.extend((seen != 0).then_some((bci, seen)));
        match op {
            Op::If { .. } | Op::IfCompare { .. } => {
                let (taken, not_taken) = self.branch_counts(bci);
                counts.taken.push((bci, taken));
                counts.not_taken.push((bci, not_taken));
            }
            Op::Switch(switch) => {
                let positions = switch.cases().map(|case| case.position).chain([switch.default_position()]);
                counts.taken.extend(positions.map(|position| (position, self.case_count(position))));
            }
            _ if self.count(bci) > 0 => {
                let types = self.types(bci);
                let classes =
                    types.classes.into_iter().flatten().map(|(class, count)| Some((number(class)?, count as u16)));
                // A site that saw a hidden class starts afresh, unless it has seen too many for that to matter.
                let is_settled = types.seen.contains(Seen::POLYMORPHIC);
                let classes = classes.collect::<Option<_>>().or(is_settled.then(Vec::new));
                counts
                    .executed
                    .push(classes.map_or((bci, 1, Vec::new()), |classes| (bci, types.count as u16, classes)));
            }
            _ => {}
        }
    }

    /// Takes over the counts of a training run of the same bytecode, after its instructions have been linked.
    pub fn import(&self, trained: &Trained, class: impl Fn(u32) -> Option<ClassId>) {
        let Some(counts) = &trained.counts else {
            // Recording a call's first receiver takes the runtime, which pays only in a method that will be compiled.
            let has_receiver = |bci| matches!(self.quick(bci), Some(Quick::Invoke(call, _)) if call.has_receiver());
            for Instruction { bci, .. } in self.linked().filter(|instruction| has_receiver(instruction.bci)) {
                self.site(bci).receiver.0.set_if_null(roots::MANY);
            }
            return;
        };
        self.calls.store(counts.calls, Relaxed);
        self.back_edges.store(counts.back_edges, Relaxed);
        self.was_trained.store(true, Relaxed);
        counts.seen.iter().for_each(|&(bci, seen)| self.head(bci).seen.store(seen, Relaxed));
        counts.taken.iter().for_each(|&(position, count)| self.head(position).link.store(count, Relaxed));
        counts.not_taken.iter().for_each(|&(bci, count)| self.site(bci).words[0].store(count, Relaxed));
        for (bci, count, classes) in &counts.executed {
            self.head(*bci).count.store(*count, Relaxed);
            if self.quick(*bci).is_some_and(Quick::profiles_classes) && !classes.is_empty() {
                let mut known = classes.iter().filter_map(|&(number, count)| Some((class(number)?.bits(), count)));
                for (word, class_count) in self.site(*bci).words.iter().zip(&self.site(*bci).class_counts) {
                    let (class, count) = known.next().unwrap_or_default();
                    word.store(class, Relaxed);
                    class_count.store(count, Relaxed);
                }
            }
        }
    }

    /// Whether the instruction is linked, or only waits for its class to be initialized.
    pub fn is_resolved(&self, bci: u32) -> bool {
        self.quick(bci).is_some() || self.head(bci).link.load(Relaxed) != 0
    }

    /// Links an instruction that has not been executed. It initializes no class, and resolves what it must.
    pub fn link_early(&self, t: &mut Thread, bci: u16) -> crate::JResult<()> {
        linking::link_early(t, self.method, bci)
    }

    /// The class that a linked instruction takes to be initialized.
    fn assumed_class(&self, bci: u32) -> Option<ClassId> {
        let link = self.head(bci).link.load(Relaxed);
        // SAFETY: these are what linking stores for each of the opcodes.
        unsafe {
            match self.quick(bci)? {
                Quick::Get { is_static: true, .. } | Quick::Put { is_static: true, .. } => {
                    Meta::<Class>::from_bits(self.site(bci).words[0].load(Relaxed))
                }
                Quick::Invoke(Call::Static | Call::WithAppendix, _) => {
                    Meta::<Method>::from_bits(link).map(|it| it.holder)
                }
                Quick::New => Meta::<Class>::from_bits(link),
                _ => None,
            }
        }
    }

    pub(crate) fn unlink_uninitialized(&self) {
        self.unlink_if(|instruction| self.assumed_class(instruction.bci).is_some_and(|class| !class.is_initialized()));
    }

    /// Starts counting towards compilation anew, for the process that starts from the snapshot.
    pub(crate) fn restart_counting(&self) {
        let share = if self.was_trained.load(Relaxed) { HEAD_START } else { 1 };
        self.notify_after_calls(tiering::get_call_threshold() / share);
        self.notify_after_back_edges(tiering::get_back_edge_threshold() / share);
    }
}
