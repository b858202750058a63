//! Symbols: interned names and descriptors, in modified UTF-8.
//!
//! Invariant: two symbols with the same bytes are the same symbol. A symbol is freed, by a full collection, only when
//! it has no owner: an arena whose metadata names it, or a [`Lease`].

use std::fmt;
use std::ops::Deref;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::{Arena, Meta, Zeroable, globals, hash_of, permanent_arena};
use crate::model::locks::{Mutex, Rank};

/// Followed in memory by its bytes.
#[repr(C)]
pub(crate) struct SymbolData {
    hash: u32,
    len: u32,
    /// How many there are, or else [`PERMANENT`] and any number.
    owners: AtomicU32,
}

const PERMANENT: u32 = 1 << 31;

/// The symbols that have lost their last owner since the last sweep. Some may have a new one.
static ORPHANS: Mutex<FxHashSet<Symbol>> = Mutex::new(Rank::Leaf, FxHashSet::with_hasher(FxBuildHasher));
/// The freed symbols, by the size of their blocks.
static FREE_BLOCKS: Mutex<FxHashMap<usize, Vec<Symbol>>> =
    Mutex::new(Rank::Leaf, FxHashMap::with_hasher(FxBuildHasher));

/// About as many symbols as booting the JDK makes.
const EXPECTED_SYMBOLS: usize = 20_000;

#[repr(transparent)]
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Symbol(pub(crate) Meta<SymbolData>);

// SAFETY: zero is `None`.
unsafe impl Zeroable for Option<Symbol> {}

/// The memory that a symbol of this length takes if it can be freed. There are few sizes, so that blocks find new uses.
fn block_size(len: usize) -> usize {
    let size = size_of::<SymbolData>() + len;
    size.next_multiple_of((size.next_power_of_two() / 8).max(8))
}

/// Keeps a symbol that nothing else may own.
pub struct Lease(Symbol);

impl Lease {
    pub fn new(bytes: impl AsRef<[u8]>) -> Lease {
        let symbol = Symbol::find_or_make(bytes.as_ref(), 0);
        symbol.add_owner();
        Lease(symbol)
    }

    /// The symbol, which lasts as long as the lease or another owner.
    pub fn symbol(&self) -> Symbol {
        self.0
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.0.remove_owner();
    }
}

/// Frees the symbols that have no owner once `unloaded` are gone. The world is stopped, and no class is pinned.
pub(crate) fn sweep_symbols(unloaded: &[Meta<Arena>]) {
    unloaded.iter().flat_map(|arena| arena.symbols.iter()).for_each(|symbol| Symbol(symbol).remove_owner());
    let mut orphans = std::mem::take(&mut *ORPHANS.lock());
    orphans.retain(|symbol| symbol.0.owners.load(Relaxed) == 0);
    if !orphans.is_empty() {
        globals().symbols.remove_if(|symbol| orphans.contains(&Symbol(symbol)));
        let mut free = FREE_BLOCKS.lock();
        orphans.into_iter().for_each(|symbol| free.entry(block_size(symbol.len())).or_default().push(symbol));
    }
}

impl Symbol {
    /// The symbol with these bytes, which is never freed. It is for the names that the VM itself knows.
    pub fn intern(bytes: impl AsRef<[u8]>) -> Symbol {
        Symbol::owned_by(&permanent_arena(), bytes)
    }

    /// The symbol with these bytes, which lasts as long as `arena`.
    pub fn owned_by(arena: &Arena, bytes: impl AsRef<[u8]>) -> Symbol {
        Symbol::find_or_make(bytes.as_ref(), if arena.is_unloadable() { 0 } else { PERMANENT }).keep_with(arena)
    }

    /// Makes the symbol last as long as `arena`.
    pub fn keep_with(self, arena: &Arena) -> Symbol {
        if self.is_permanent() {
            return self;
        }
        if arena.is_unloadable() {
            arena.symbols.find_or_insert(arena, self.0.hash, |it| it == self.0, || (self.add_owner(), self.0).1);
        } else {
            self.0.owners.fetch_or(PERMANENT, Relaxed);
        }
        self
    }

    fn is_permanent(self) -> bool {
        self.0.owners.load(Relaxed) & PERMANENT != 0
    }

    fn add_owner(self) {
        if !self.is_permanent() {
            self.0.owners.fetch_add(1, Relaxed);
        }
    }

    fn remove_owner(self) {
        if !self.is_permanent() && self.0.owners.fetch_sub(1, Relaxed) == 1 {
            ORPHANS.lock().insert(self);
        }
    }

    /// A new symbol starts with `owners`.
    fn find_or_make(bytes: &[u8], owners: u32) -> Symbol {
        let (hash, arena) = (hash_of(bytes), permanent_arena());
        let make = || {
            let data = SymbolData { hash, len: bytes.len() as u32, owners: AtomicU32::new(owners) };
            let size = if owners == PERMANENT { size_of_val(&data) + bytes.len() } else { block_size(bytes.len()) };
            let freed = (owners != PERMANENT).then(|| FREE_BLOCKS.lock().get_mut(&size)?.pop()).flatten();
            let symbol = match freed {
                Some(freed) => {
                    // SAFETY: nothing names a freed symbol.
                    unsafe { (freed.bits() as usize as *mut SymbolData).write(data) };
                    freed
                }
                None => Symbol(arena.alloc_with_tail(data, size - size_of::<SymbolData>())),
            };
            // SAFETY: the block has room for these bytes, and is not yet in the table.
            unsafe { symbol.start().copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
            symbol.0
        };
        Symbol(globals().symbols.find_or_insert(&arena, hash, |symbol| Symbol(symbol).bytes() == bytes, make))
    }

    /// The symbol with these bytes, if anything has that name. Unless it has an owner, it lasts until a safepoint.
    pub fn find(bytes: impl AsRef<[u8]>) -> Option<Symbol> {
        let bytes = bytes.as_ref();
        globals().symbols.find(hash_of(bytes), |symbol| Symbol(symbol).bytes() == bytes).map(Symbol)
    }

    /// Sizes the table for a JDK, so that it need not grow step by step.
    pub(crate) fn reserve() {
        globals().symbols.reserve(&permanent_arena(), EXPECTED_SYMBOLS);
    }

    #[inline]
    fn start(self) -> *mut u8 {
        (self.bits() as usize + size_of::<SymbolData>()) as *mut u8
    }

    #[inline]
    pub fn bytes(&self) -> &[u8] {
        // SAFETY: a symbol's bytes follow it, and never change.
        unsafe { std::slice::from_raw_parts(self.start(), self.0.len as usize) }
    }

    /// A hash of the bytes, for a [`super::MetaTable`].
    pub fn table_hash(self) -> u32 {
        self.0.hash
    }

    /// A number that no other symbol has, and never zero.
    pub fn bits(self) -> u32 {
        self.0.bits()
    }
}

impl Deref for Symbol {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        self.bytes()
    }
}

impl PartialEq<&str> for Symbol {
    #[inline]
    fn eq(&self, text: &&str) -> bool {
        self.bytes() == text.as_bytes()
    }
}

impl fmt::Display for Symbol {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&rjvm_classfile::mutf8::to_str(self))
    }
}

impl fmt::Debug for Symbol {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_bytes_give_one_symbol_while_the_table_grows() {
        crate::model::meta::initialize().unwrap();
        let symbols: Vec<_> = (0..5000).map(|i| Symbol::intern(format!("name{i}"))).collect();
        for (i, symbol) in symbols.into_iter().enumerate() {
            assert_eq!(Symbol::find(format!("name{i}")), Some(symbol));
            assert_eq!(symbol.to_string(), format!("name{i}"));
        }
        assert_eq!(Symbol::find("name5000"), None);
    }
}
