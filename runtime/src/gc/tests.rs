//! The collector against a model of the object graph. In tests, every collection also verifies the heap.

use std::sync::atomic::{AtomicBool, Ordering};

use rustc_hash::FxHashMap;

use super::*;
use crate::model::handle::{Handle, WeakHandle};
use crate::model::meta::{Arena, Root};
use crate::model::{ClassId, ClassKind, ReferenceKind, ReferenceRun};
use crate::testing::{self, DISCOVERED, KLASS, NEXT, REFERENT, TIMESTAMP, attached, class};

fn young(t: &mut Thread) {
    collector::pause(t, || true, |pause| pause.young("Test"));
}

fn full(t: &mut Thread, soft_since: i64) {
    collector::pause(t, || true, |pause| pause.full("Test", full::Effort { soft_since, thorough: true }));
}

fn read(object: Obj<'_>, offset: usize) -> Option<Obj<'_>> {
    // SAFETY: the tests only name reference slots.
    unsafe { object.read_reference(offset) }
}

fn write(object: Obj<'_>, offset: usize, value: Option<Obj<'_>>) {
    // SAFETY: as above.
    unsafe { object.write_reference(offset, value) }
}

fn leaf(t: &mut Thread) -> Handle {
    t.new_instance(class(ClassKind::Instance, 16, &[(8, 1)], |_| ())).unwrap()
}

/// An object of the model: its identity hash, and where its slots are and lead.
struct Node {
    hash: i32,
    slots: Vec<(usize, Option<usize>)>,
}

/// Makes an object of a random shape, and lists the offsets of some of its slots.
fn random_object(t: &mut Thread, classes: &[ClassId; 5], choice: usize) -> (Handle, Vec<usize>) {
    let [instance, references, bytes, class_class, mirrored] = *classes;
    match choice % 16 {
        0..8 => (t.new_instance(instance).unwrap(), vec![12, 16, 32]),
        8..13 => {
            // Now and then one is too large for eden.
            let length = if choice % 2000 == 8 { 600_000 } else { choice / 16 % 300 };
            let slots = (0..length).step_by(length / 5 + 1).map(|index| 16 + 4 * index);
            (t.new_array(references, length as i32).unwrap(), slots.collect())
        }
        13..15 => (t.new_array(bytes, (choice / 16 % 700) as i32).unwrap(), Vec::new()),
        _ => {
            let mirror = t.new_mirror(class_class, mirrored.mirror_size).unwrap();
            // SAFETY: a mirror has this field.
            unsafe { mirror.get(t).write(KLASS, mirrored.bits() as i32) };
            (mirror, vec![12, 24, 28])
        }
    }
}

fn check_graph(t: &Thread, model: &[Node], roots: &[(Handle, usize)]) {
    let mut seen = FxHashMap::default();
    let mut pending: Vec<_> = roots.iter().map(|(handle, node)| (handle.get(t), *node)).collect();
    while let Some((object, node)) = pending.pop() {
        if let Some(earlier) = seen.insert(node, object) {
            assert_eq!(earlier, object, "an object was copied twice");
            continue;
        }
        assert_eq!(existing_hash(object), Some(model[node].hash));
        for &(offset, target) in &model[node].slots {
            assert_eq!(read(object, offset).is_some(), target.is_some());
            pending.extend(read(object, offset).zip(target));
        }
    }
}

#[test]
fn random_graphs_survive_collections_by_several_threads() {
    let classes = [
        class(ClassKind::Instance, 40, &[(12, 2), (32, 1)], |_| ()),
        class(ClassKind::ReferenceArray, 0, &[], |class| class.element_shift = 2),
        class(ClassKind::PrimitiveArray, 0, &[], |_| ()),
        class(ClassKind::Mirror, 16, &[(12, 1)], |_| ()),
        class(ClassKind::Instance, 8, &[], |class| {
            (class.mirror_size, class.static_references) = (32, ReferenceRun { offset: 24, count: 2 });
        }),
    ];
    testing::in_parallel(3, |t, seed| {
        let mut state = seed as u64 + 1;
        let mut random = move || {
            state = state.wrapping_mul(0x5851_f42d_4c95_7f2d).wrapping_add(1);
            (state >> 33) as usize
        };
        let (mut model, mut roots) = (Vec::<Node>::new(), Vec::<(Handle, usize)>::new());
        for step in 1..=3000 {
            let (object, offsets) = random_object(t, &classes, random());
            assert!(offsets.iter().all(|&offset| read(object.get(t), offset).is_none()));
            let slots = offsets.into_iter().map(|offset| (offset, None)).collect();
            model.push(Node { hash: identity_hash(t, object.get(t)), slots });
            roots.push((object, model.len() - 1));
            for _ in 0..3 {
                let ((from, node), (to, target)) = (&roots[random() % roots.len()], &roots[random() % roots.len()]);
                let slots = &mut model[*node].slots;
                let index = random() % slots.len().max(1);
                if let Some(slot) = slots.get_mut(index) {
                    write(from.get(t), slot.0, Some(to.get(t)));
                    slot.1 = Some(*target);
                }
            }
            if roots.len() > 60 {
                roots.swap_remove(random() % roots.len());
            }
            if step % 200 == 0 {
                if random() % 4 == 0 {
                    collect(t)
                } else {
                    young(t)
                }
                check_graph(t, &model, &roots);
            }
        }
    });
}

#[test]
fn garbage_fills_eden_many_times_over_and_comes_back_zeroed() {
    attached(|t| {
        let (bytes, before) = (class(ClassKind::PrimitiveArray, 0, &[], |_| ()), collections());
        for size in [100_000, 3_000_000].into_iter().cycle().take(400) {
            let array = t.new_array(bytes, size).unwrap();
            let elements = array.get(t).elements::<u8>();
            assert_eq!((elements[0], elements[elements.len() - 1]), (0, 0));
            array.get(t).set_elements(0, &[1u8]);
            array.get(t).set_elements(size as usize - 1, &[1u8]);
        }
        assert!(collections() > before);
    });
}

fn reference(t: &mut Thread, kind: ReferenceKind, referent: &Handle) -> Handle {
    let reference = t.new_instance(class(ClassKind::Reference(kind), 32, &[(NEXT as u32, 2)], |_| ())).unwrap();
    write(reference.get(t), REFERENT, Some(referent.get(t)));
    // SAFETY: the class has this field.
    unsafe { reference.get(t).write(TIMESTAMP, i64::MAX - 1) };
    reference
}

#[test]
fn references_give_way_from_the_strongest_kind_to_the_weakest() {
    attached(|t| {
        let object = leaf(t);
        let kinds = [ReferenceKind::Soft, ReferenceKind::Weak, ReferenceKind::Final, ReferenceKind::Phantom];
        let all = kinds.map(|kind| reference(t, kind, &object));
        let handle = WeakHandle::new(object.get(t));
        let has_referent = |t: &Thread| all.each_ref().map(|reference| read(reference.get(t), REFERENT).is_some());
        let take_pending = |t: &Thread| {
            let list: Vec<_> = std::iter::successors(references::take_pending(t), |&it| read(it, DISCOVERED)).collect();
            all.each_ref().map(|reference| list.contains(&reference.get(t)))
        };
        young(t);
        assert!(all.iter().all(|reference| read(reference.get(t), REFERENT) == Some(object.get(t))));
        drop(object);
        young(t);
        full(t, 0);
        assert_eq!((has_referent(t), take_pending(t)), ([true; 4], [false; 4]));

        full(t, i64::MAX);
        assert_eq!((has_referent(t), take_pending(t)), ([false, false, true, true], [true, true, true, false]));
        assert_eq!(handle.upgrade(t), read(all[2].get(t), REFERENT));

        write(all[2].get(t), REFERENT, None);
        full(t, 0);
        assert_eq!((has_referent(t), take_pending(t)), ([false; 4], [false, false, false, true]));
        assert_eq!(handle.upgrade(t), None);
    });
}

#[test]
fn a_published_cell_keeps_its_object_and_an_observing_one_does_not() {
    attached(|t| {
        let arena = Arena::create_unloadable();
        let instance = t.new_instance(class(ClassKind::Instance, 8, &[], |class| class.arena = arena)).unwrap();
        let cells = arena.alloc_zeroed::<Root>(80);
        let hashes = cells.chunks(2).map(|pair| {
            let (kept, other) = (leaf(t), leaf(t));
            assert!(roots::publish(arena, &pair[0], kept.get(t)));
            assert!(!roots::publish(arena, &pair[0], other.get(t)));
            roots::observe(arena, &pair[1], other.get(t));
            identity_hash(t, kept.get(t))
        });
        let hashes: Vec<_> = hashes.collect();
        (0..4).for_each(|_| young(t));
        collect(t);
        for (pair, hash) in cells.chunks(2).zip(hashes) {
            assert_eq!(pair[0].get(t).and_then(existing_hash), Some(hash));
            assert_eq!(pair[1].0.get(), roots::MANY);
        }
        // With the last instance of its classes, the arena goes.
        let kept = crate::model::handle::WeakHandle::new(cells[0].get(t).unwrap());
        drop(instance);
        collect(t);
        assert!(kept.upgrade(t).is_none());
    });
}

#[test]
fn nothing_moves_during_a_critical_region() {
    let done = AtomicBool::new(false);
    testing::in_parallel(2, |t, index| {
        while index == 1 && !done.load(Ordering::Relaxed) {
            young(t);
            t.blocking(std::thread::yield_now);
        }
        for _ in 0..if index == 0 { 5 } else { 0 } {
            let object = leaf(t);
            t.enter_critical();
            let address = object.get(t).address();
            t.blocking(|| std::thread::sleep(Duration::from_millis(2)));
            collect(t);
            assert_eq!(object.get(t).address(), address);
            t.leave_critical();
        }
        done.store(true, Ordering::Relaxed);
    });
}

#[test]
fn a_clone_has_the_fields_but_not_the_mark_word() {
    attached(|t| {
        let (original, other) = (leaf(t), leaf(t));
        write(original.get(t), 8, Some(other.get(t)));
        identity_hash(t, original.get(t));
        let copy = t.clone_object(&original).unwrap();
        assert_eq!((copy.get(t).mark(), read(copy.get(t), 8)), (Mark::empty(), Some(other.get(t))));
    });
}
