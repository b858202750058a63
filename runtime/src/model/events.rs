//! Events, through which a layer informs those above it without naming them.
//!
//! Each event is a static in the layer that raises it, and `F` is the function pointer type of its subscribers.
//!
//! Invariant: an event's bit of the enabled mask is set while it has a subscriber, so one without any costs one load.
//! Raising an event takes no lock and allocates nothing.

use std::sync::atomic::{AtomicU32, Ordering};

use crossbeam::atomic::AtomicCell;

use super::locks::{Mutex, Rank};

/// The bit of each event in the enabled mask.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EventKind {
    // `classes`
    ClassFileLoad,
    OutOfMemory,
    // `execution::constant_fields::events`
    FinalFieldWrite,
    FieldFolded,
    FieldInvalidated,
    FieldDenied,
    FoldDecision,
    // `execution::stepping`
    InstructionStep,
    CallStep,
    StaticAccess,
    // `rjvm_natives::events`
    VmInit,
    MainClassLoad,
    SetterCreation,
    QuitSignal,
    VmExit,
}

const MAX_SUBSCRIBERS: usize = 4;

static ENABLED_MASK: AtomicU32 = AtomicU32::new(0);

/// Serializes the changes of subscribers, so that the mask matches them.
static SUBSCRIPTION_LOCK: Mutex<()> = Mutex::new(Rank::Leaf, ());

pub struct Event<F> {
    kind: EventKind,
    subscribers: [AtomicCell<Option<F>>; MAX_SUBSCRIBERS],
}

/// Identifies a subscriber for [`Event::unsubscribe`]. Dropping it leaves the subscriber in place.
pub struct Subscription {
    kind: EventKind,
    index: usize,
}

impl<F: Copy> Event<F> {
    pub const fn new(kind: EventKind) -> Self {
        assert!(AtomicCell::<Option<F>>::is_lock_free(), "F must be a function pointer");
        Event { kind, subscribers: [const { AtomicCell::new(None) }; _] }
    }

    #[inline]
    fn get_mask_bit(&self) -> u32 {
        1 << self.kind as u32
    }

    #[inline]
    pub fn is_enabled(&self) -> bool {
        ENABLED_MASK.load(Ordering::Acquire) & self.get_mask_bit() != 0
    }

    pub fn subscribe(&self, subscriber: F) -> Subscription {
        let _guard = SUBSCRIPTION_LOCK.lock();
        let index = self.subscribers.iter().position(|slot| slot.load().is_none());
        let index = index.expect("an event has at most MAX_SUBSCRIBERS subscribers");
        self.subscribers[index].store(Some(subscriber));
        ENABLED_MASK.fetch_or(self.get_mask_bit(), Ordering::Release);
        Subscription { kind: self.kind, index }
    }

    /// Removes a subscriber of this event. A thread that is already raising the event may still call it.
    pub fn unsubscribe(&self, subscription: Subscription) {
        assert_eq!(subscription.kind, self.kind, "the subscription is for another event");
        let _guard = SUBSCRIPTION_LOCK.lock();
        self.subscribers[subscription.index].store(None);
        if self.get_subscribers().next().is_none() {
            ENABLED_MASK.fetch_and(!self.get_mask_bit(), Ordering::Release);
        }
    }

    /// Returns the subscribers, in the order of subscription if none has been removed.
    #[inline]
    pub fn get_subscribers(&self) -> impl Iterator<Item = F> {
        let slots = if self.is_enabled() { &self.subscribers[..] } else { &[] };
        slots.iter().filter_map(AtomicCell::load)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_event_is_enabled_until_its_last_subscriber_is_removed() {
        // No other test of this crate uses these kinds.
        let [event, other] = [EventKind::VmInit, EventKind::VmExit].map(Event::<fn() -> u32>::new);
        let raise = || event.get_subscribers().map(|subscriber| subscriber()).collect::<Vec<_>>();
        assert!(!event.is_enabled());
        let (first, second) = (event.subscribe(|| 1), event.subscribe(|| 2));
        assert_eq!((raise(), other.is_enabled()), (vec![1, 2], false));
        event.unsubscribe(first);
        assert_eq!(raise(), [2]);
        event.unsubscribe(second);
        assert!(!event.is_enabled());
    }
}
