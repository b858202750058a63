//! `java.lang.String`: making, reading and interning. Strings are always compact.
//!
//! Invariant: text that fits Latin-1 is stored as Latin-1, so equal strings have equal coders and bytes. At most one
//! live string with given content is interned: as a literal, which lasts, or weakly.

use rjvm_classfile::mutf8;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use crate::model::ClassId;
use crate::model::handle::{Handle, WeakHandle};
use crate::model::known::{Known, field};
use crate::model::locks::{Mutex, Rank};
use crate::model::meta::{Arena, Meta, MetaTable, Root, Symbol, globals, hash_of, permanent_arena};
use crate::model::object::Obj;
use crate::model::thread::{JResult, Thread};

const LATIN1: i8 = 0;
const UTF16: i8 = 1;

/// A string's content, as the heap holds it.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Text<'a> {
    coder: i8,
    bytes: &'a [u8],
}

impl<'a> Text<'a> {
    fn of(string: Obj<'a>) -> Self {
        let bytes = string.get_ref(field::STRING_VALUE).map_or(&[][..], Obj::elements);
        Text { coder: string.get(field::STRING_CODER), bytes }
    }

    fn hash(self) -> u32 {
        hash_of(self.bytes)
    }

    fn allocate(self, t: &mut Thread) -> JResult<Handle> {
        let value = t.new_byte_array(self.bytes)?;
        let class = Known::String.load(t)?;
        let string = t.new_instance(class)?;
        string.get(t).set_ref(field::STRING_VALUE, value.get(t));
        string.get(t).set(field::STRING_CODER, self.coder);
        Ok(string)
    }
}

fn with_units<R>(units: &[u16], action: impl FnOnce(Text<'_>) -> R) -> R {
    let (coder, bytes): (_, SmallVec<u8, 128>) = if units.iter().all(|&unit| unit <= 0xff) {
        (LATIN1, units.iter().map(|&unit| unit as u8).collect())
    } else {
        (UTF16, units.iter().flat_map(|unit| unit.to_ne_bytes()).collect())
    };
    action(Text { coder, bytes: &bytes })
}

fn with_mutf8<R>(bytes: &[u8], action: impl FnOnce(Text<'_>) -> R) -> R {
    if bytes.is_ascii() { action(Text { coder: LATIN1, bytes }) } else { with_units(&mutf8::to_utf16(bytes), action) }
}

impl Thread {
    pub fn new_string(&mut self, text: &str) -> JResult<Handle> {
        self.new_string_mutf8(&mutf8::from_str(text))
    }

    pub fn new_string_utf16(&mut self, units: &[u16]) -> JResult<Handle> {
        with_units(units, |text| text.allocate(self))
    }

    /// Makes a string from modified UTF-8, such as a [`Symbol`].
    pub fn new_string_mutf8(&mut self, bytes: &[u8]) -> JResult<Handle> {
        with_mutf8(bytes, |text| text.allocate(self))
    }

    /// Makes a `String[]`.
    pub fn new_string_array(&mut self, texts: &[impl AsRef<str>]) -> JResult<Handle> {
        let class = Known::String.load(self)?;
        self.collect_array(class, texts, |t, text| t.new_string(text.as_ref()))
    }
}

/// The UTF-16 units of a string. Skipping some costs nothing.
pub fn units(string: Obj<'_>) -> impl ExactSizeIterator<Item = u16> + Clone {
    let Text { coder, bytes } = Text::of(string);
    bytes.chunks_exact(1 << coder).map(|unit| unit.try_into().map_or(unit[0].into(), u16::from_ne_bytes))
}

/// The text of a string. Unpaired surrogates become U+FFFD.
pub fn to_rust(string: Obj<'_>) -> String {
    char::decode_utf16(units(string)).map(|decoded| decoded.unwrap_or(char::REPLACEMENT_CHARACTER)).collect()
}

pub fn to_utf16(string: Obj<'_>) -> Vec<u16> {
    units(string).collect()
}

/// The text of a string in modified UTF-8.
pub fn to_mutf8(string: Obj<'_>) -> Vec<u8> {
    let Text { coder, bytes } = Text::of(string);
    if coder == LATIN1 && bytes.is_ascii() && !bytes.contains(&0) {
        return bytes.to_vec();
    }
    mutf8::from_utf16(units(string))
}

/// The text of a string as a symbol, which lasts as long as `owner`.
pub fn to_symbol(owner: &Arena, string: Obj<'_>) -> Symbol {
    Symbol::owned_by(owner, to_mutf8(string))
}

/// The interned strings that classes which are never unloaded have named.
pub type Literals = MetaTable<Root>;

/// All other interned strings, by hash. Its lock also orders additions to [`Literals`].
static WEAKLY_INTERNED: Mutex<WeakStrings> =
    Mutex::new(Rank::InternedStrings, WeakStrings(FxHashMap::with_hasher(FxBuildHasher)));

struct WeakStrings(FxHashMap<u32, SmallVec<WeakHandle, 1>>);

impl WeakStrings {
    fn find<'t>(&self, t: &'t Thread, text: Text<'_>, hash: u32) -> Option<Obj<'t>> {
        self.0.get(&hash)?.iter().filter_map(|string| string.upgrade(t)).find(|&string| Text::of(string) == text)
    }

    fn insert(&mut self, t: &Thread, string: Obj<'_>, hash: u32) {
        if self.0.len() == self.0.capacity() {
            self.0.retain(|_, strings| {
                strings.retain(|string| string.upgrade(t).is_some());
                !strings.is_empty()
            });
            self.0.reserve(self.0.len());
        }
        let strings = self.0.entry(hash).or_default();
        strings.retain(|string| string.upgrade(t).is_some());
        strings.push(WeakHandle::new(string));
    }
}

fn holds(t: &Thread, root: Meta<Root>, text: Text<'_>) -> bool {
    Root::get(&root, t).is_some_and(|string| Text::of(string) == text)
}

fn find_literal<'t>(t: &'t Thread, text: Text<'_>, hash: u32) -> Option<Obj<'t>> {
    Root::get(&*globals().literals.find(hash, |root| holds(t, root, text))?, t)
}

/// What `String.intern` returns.
pub fn intern<'t>(t: &'t Thread, string: Obj<'t>) -> Obj<'t> {
    let text = Text::of(string);
    let hash = text.hash();
    let mut weak = WEAKLY_INTERNED.lock();
    find_literal(t, text, hash).or_else(|| weak.find(t, text, hash)).unwrap_or_else(|| {
        weak.insert(t, string, hash);
        string
    })
}

/// The interned string with this modified UTF-8 text of `source`. It can be collected if that class can be unloaded.
pub fn intern_mutf8(t: &mut Thread, source: ClassId, bytes: &[u8]) -> JResult<Handle> {
    with_mutf8(bytes, |text| {
        let hash = text.hash();
        if let Some(string) = find_literal(t, text, hash) {
            return Ok(t.handle(string));
        }
        let made = text.allocate(t)?;
        if source.arena.is_unloadable() {
            return Ok(t.handle(intern(t, made.get(t))));
        }
        let (t, arena, weak) = (&*t, permanent_arena(), WEAKLY_INTERNED.lock());
        let add = || crate::gc::roots::keep(arena, weak.find(t, text, hash).unwrap_or(made.get(t)));
        let root = globals().literals.find_or_insert(&arena, hash, |root| holds(t, root, text), add);
        Ok(t.handle(Root::get(&root, t).expect("a literal's root is filled")))
    })
}

/// Turns every interned string into a literal, whose table lies in the metadata space.
pub(crate) fn keep_interned(t: &Thread) {
    let (arena, weak) = (permanent_arena(), WEAKLY_INTERNED.lock());
    for (&hash, strings) in &weak.0 {
        for string in strings.iter().filter_map(|string| string.upgrade(t)) {
            let add = || crate::gc::roots::keep(arena, string);
            globals().literals.find_or_insert(&arena, hash, |root| holds(t, root, Text::of(string)), add);
        }
    }
}

/// What `Class.getName` returns, which the mirror keeps.
pub fn class_name(t: &mut Thread, class: ClassId) -> JResult<Handle> {
    if let Some(name) = class.mirror(t).get_ref(field::CLASS_NAME) {
        return Ok(t.handle(name));
    }
    let name = intern_mutf8(t, class, &mutf8::from_str(&class.to_string()))?;
    class.mirror(t).set_ref(field::CLASS_NAME, name.get(t));
    Ok(name)
}
