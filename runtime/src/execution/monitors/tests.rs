//! Monitors on threads that have no `java.lang.Thread`.

use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;

use super::*;
use crate::model::ClassKind;
use crate::model::handle::GlobalHandle;
use crate::{gc, testing};

fn new_object(t: &mut Thread) -> Handle {
    t.new_instance(testing::class(ClassKind::Instance, 8, &[], |_| ())).unwrap()
}

fn shared_object(t: &mut Thread, shared: &OnceLock<GlobalHandle>) -> Handle {
    let own = new_object(t);
    t.handle(shared.get_or_init(|| GlobalHandle::new(own.get(t))).get(t))
}

#[test]
fn the_lock_stack_grows_and_locks_are_left_in_any_order() {
    testing::attached(|t| {
        let objects: Vec<_> = (0..7).map(|_| new_object(t)).collect();
        let mut entered: Vec<_> = (0..200).map(|step| step * step / 5 % objects.len()).collect();
        entered.iter().for_each(|&index| enter(t, &objects[index]));
        gc::collect(t);
        while !entered.is_empty() {
            let left = entered.remove(entered.len() * 5 / 7);
            assert!(exit(t, objects[left].get(t)));
            for (index, object) in objects.iter().enumerate() {
                assert_eq!(t.holds(object.get(t)), entered.contains(&index));
                assert_eq!(object.get(t).mark().intersects(Mark::LOCK), entered.contains(&index));
            }
        }
        assert!(!exit(t, objects[0].get(t)));
    });
}

#[test]
fn contenders_exclude_each_other_while_the_object_moves() {
    let (shared, count) = (OnceLock::new(), AtomicUsize::new(0));
    testing::in_parallel(4, |t, _| {
        let object = shared_object(t, &shared);
        for step in 0..2000 {
            enter(t, &object);
            let seen = count.load(Ordering::Relaxed);
            match step % 1000 {
                0 => gc::collect(t),
                1..50 => t.blocking(std::thread::yield_now),
                _ => {}
            }
            count.store(seen + 1, Ordering::Relaxed);
            assert!(exit(t, object.get(t)));
        }
    });
    assert_eq!(count.into_inner(), 8000);
}

#[test]
fn waiting_threads_take_turns_with_and_without_timeouts() {
    let (shared, turn) = (OnceLock::new(), AtomicUsize::new(0));
    testing::in_parallel(3, |t, index| {
        let object = shared_object(t, &shared);
        (0..2).for_each(|_| enter(t, &object));
        for _ in 0..100 {
            while turn.load(Ordering::Relaxed) % 3 != index {
                wait(t, &object, (index == 0).then_some(Duration::from_micros(20))).unwrap();
            }
            turn.fetch_add(1, Ordering::Relaxed);
            notify_all(t, &object).unwrap();
        }
        assert!(exit(t, object.get(t)) && exit(t, object.get(t)) && !exit(t, object.get(t)));
    });
    assert_eq!(turn.into_inner(), 300);
}
