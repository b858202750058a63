//! The contents of new objects that have not escaped. Knowing them while parsing is what lets an iterator's
//! index or a lambda's captured value be a constant.
//!
//! Invariant: an object that is listed here is named only by its own node, in frames and in the cells of other listed
//! objects. When that is about to stop being so, it is marked as escaped, together with all that it refers to.

use smallvec::SmallVec;

use crate::ir::Value;

/// The maximum objects, and cells of one object, that are tracked. Each path has its own copy of them.
const MAX_OBJECTS: usize = 48;
const MAX_CELLS: usize = 24;

pub type Values = SmallVec<Value, 16>;

/// What a field or element holds.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Content {
    Zero,
    Known(Value),
    Unknown,
}

impl Content {
    fn value(self) -> Option<Value> {
        if let Content::Known(value) = self { Some(value) } else { None }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
struct Cell {
    offset: u32,
    is_final: bool,
    content: Content,
}

#[derive(Clone, PartialEq, Eq, Debug)]
struct Object {
    node: Value,
    cells: SmallVec<Cell, 4>,
    /// What the cells that are not listed hold: never `Known`.
    rest: Content,
}

impl Object {
    fn get(&self, offset: u32) -> Content {
        self.cells.iter().find(|cell| cell.offset == offset).map_or(self.rest, |cell| cell.content)
    }

    fn values(&self) -> impl Iterator<Item = Value> + '_ {
        self.cells.iter().filter_map(|cell| cell.content.value())
    }
}

/// A cell whose content is no longer known, or with no offset a whole object.
pub type Kill = (Value, Option<u32>);

#[derive(Clone, PartialEq, Eq, Debug, Default)]
pub struct NonEscapingObjects {
    objects: Vec<Object>,
}

impl NonEscapingObjects {
    fn find(&self, node: Value) -> Option<&Object> {
        self.objects.iter().find(|object| object.node == node)
    }

    pub fn contains(&self, node: Value) -> bool {
        self.find(node).is_some()
    }

    /// The known values in the cells of a listed object.
    pub fn values_in(&self, node: Value) -> impl Iterator<Item = Value> + '_ {
        self.find(node).into_iter().flat_map(Object::values)
    }

    pub fn allocate(&mut self, node: Value) {
        if self.objects.len() == MAX_OBJECTS {
            self.mark_escaped(self.objects[0].node);
        }
        self.objects.push(Object { node, cells: SmallVec::new(), rest: Content::Zero });
    }

    pub fn load(&self, node: Value, offset: u32) -> Content {
        self.find(node).map_or(Content::Unknown, |object| object.get(offset))
    }

    pub fn store(&mut self, node: Value, offset: u32, is_final: bool, value: Value) {
        match self.objects.iter_mut().find(|object| object.node == node) {
            Some(object) if object.cells.len() < MAX_CELLS => {
                object.cells.retain(|cell| cell.offset != offset);
                object.cells.push(Cell { offset, is_final, content: Content::Known(value) });
            }
            _ => {
                self.mark_escaped(node);
                self.mark_escaped(value);
            }
        }
    }

    pub fn mark_escaped(&mut self, node: Value) {
        if let Some(index) = self.objects.iter().position(|object| object.node == node) {
            self.objects.remove(index).values().for_each(|value| self.mark_escaped(value));
        }
    }

    /// The roots, and all that the listed objects among them lead to.
    pub fn find_reachable(&self, roots: impl Iterator<Item = Value>) -> Values {
        let mut reached: Values = roots.collect();
        let mut next = 0;
        while let Some(&node) = reached.get(next) {
            for value in self.values_in(node) {
                if !reached.contains(&value) {
                    reached.push(value);
                }
            }
            next += 1;
        }
        reached
    }

    /// The listed objects that the roots do not lead to.
    pub fn find_unreachable(&self, roots: impl Iterator<Item = Value>) -> Values {
        let reached = self.find_reachable(roots);
        self.objects.iter().map(|object| object.node).filter(|node| !reached.contains(node)).collect()
    }

    /// Drops the objects from `first` on that neither `root` nor an older object leads to. No frame names them any more.
    pub fn drop_unreachable(&mut self, first: Value, root: Option<Value>) {
        let older = self.objects.iter().map(|object| object.node).filter(|&node| node < first);
        let reached = self.find_reachable(older.chain(root));
        self.objects.retain(|object| reached.contains(&object.node));
    }

    /// Keeps what holds on another path too.
    pub fn intersect(&mut self, other: &NonEscapingObjects) {
        if self == other {
            return;
        }
        let mut escaped = Values::new();
        escaped.extend(other.objects.iter().filter(|object| !self.contains(object.node)).flat_map(Object::values));
        for object in &mut self.objects {
            let Some(counterpart) = other.find(object.node) else {
                escaped.push(object.node);
                continue;
            };
            let mut cells: SmallVec<Cell, 4> = SmallVec::new();
            for cell in object.cells.iter().chain(&counterpart.cells) {
                let contents = [object.get(cell.offset), counterpart.get(cell.offset)];
                let agree = contents[0] == contents[1];
                if let (false, Content::Known(value)) = (agree, cell.content) {
                    escaped.push(value);
                }
                if cells.iter().all(|seen| seen.offset != cell.offset) {
                    cells.push(Cell { content: if agree { cell.content } else { Content::Unknown }, ..*cell });
                }
            }
            object.cells = cells;
            if object.rest != counterpart.rest {
                object.rest = Content::Unknown;
            }
        }
        escaped.into_iter().for_each(|value| self.mark_escaped(value));
    }

    /// Keeps only what a loop is unlikely to change: the objects that are `untouched`, and the final fields and the
    /// invariant values of those in which one is useful.
    pub fn keep_finals(
        &mut self,
        untouched: &[Value],
        is_useful: impl Fn(Value) -> bool,
        is_invariant: impl Fn(Value) -> bool,
    ) {
        let mut escaped = Values::new();
        for object in self.objects.iter_mut().filter(|object| !untouched.contains(&object.node)) {
            object.rest = Content::Unknown;
            object.cells.retain(|cell| match cell.content {
                Content::Known(value) if !cell.is_final && !is_invariant(value) => {
                    escaped.push(value);
                    false
                }
                content => content != Content::Unknown,
            });
            if !object.values().any(&is_useful) {
                escaped.push(object.node);
            }
        }
        escaped.into_iter().for_each(|value| self.mark_escaped(value));
    }

    /// The object, the offset and the value of each cell that is known to hold one.
    pub fn cells(&self) -> impl Iterator<Item = (Value, u32, Value)> + '_ {
        let cells = self.objects.iter().flat_map(|object| object.cells.iter().map(|cell| (object.node, cell)));
        cells.filter_map(|(node, cell)| Some((node, cell.offset, cell.content.value()?)))
    }

    /// Makes a zero that was stored agree with one that an object was made with.
    pub fn unify_zeros(&mut self, is_zero: impl Fn(Value) -> bool) {
        let cells = self.objects.iter_mut().flat_map(|object| &mut object.cells);
        cells.filter(|cell| cell.content.value().is_some_and(&is_zero)).for_each(|cell| cell.content = Content::Zero);
    }

    /// What is known here, and no longer after a merge with `other`.
    pub fn find_kills(&self, other: &NonEscapingObjects) -> Vec<Kill> {
        let (mut merged, mut kills) = (self.clone(), Vec::new());
        merged.intersect(other);
        for object in &self.objects {
            let Some(counterpart) = merged.find(object.node).filter(|counterpart| counterpart.rest == object.rest)
            else {
                kills.push((object.node, None));
                continue;
            };
            let changed = counterpart.cells.iter().filter(|cell| cell.content != object.get(cell.offset));
            kills.extend(changed.map(|cell| (object.node, Some(cell.offset))));
        }
        kills
    }

    /// Drops the facts in `kills`, and marks the objects from `first` on as escaped.
    pub fn apply_kills(&mut self, kills: &[Kill], first: Value) {
        let mut escaped: Values = self.objects.iter().map(|object| object.node).filter(|&node| node >= first).collect();
        for &(node, offset) in kills {
            let (Some(object), Some(offset)) = (self.objects.iter_mut().find(|it| it.node == node), offset) else {
                escaped.push(node);
                continue;
            };
            escaped.extend(object.get(offset).value());
            object.cells.retain(|cell| cell.offset != offset);
            object.cells.push(Cell { offset, is_final: false, content: Content::Unknown });
        }
        escaped.into_iter().for_each(|value| self.mark_escaped(value));
    }

    /// Marks as escaped each object that `other` does not know to be the same, and returns whether there was one.
    pub fn mark_changed_as_escaped(&mut self, other: &NonEscapingObjects) -> bool {
        let changed = self.objects.iter().filter(|&object| other.find(object.node) != Some(object));
        let changed: SmallVec<Value, 8> = changed.map(|object| object.node).collect();
        changed.iter().for_each(|&node| self.mark_escaped(node));
        !changed.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn values<const N: usize>() -> [Value; N] {
        std::array::from_fn(|index| Value::from_u32(index as u32))
    }

    #[test]
    fn escape_is_transitive() {
        let [outer, inner, heap] = values();
        let mut objects = NonEscapingObjects::default();
        objects.allocate(outer);
        objects.allocate(inner);
        objects.store(outer, 8, false, inner);
        assert_eq!((objects.load(outer, 8), objects.load(outer, 12)), (Content::Known(inner), Content::Zero));
        objects.store(heap, 8, false, outer);
        assert_eq!(objects.load(inner, 8), Content::Unknown);
    }

    #[test]
    fn an_object_that_one_path_stores_can_be_reached_after_the_merge() {
        let [outer, inner] = values();
        let mut plain = NonEscapingObjects::default();
        plain.allocate(outer);
        plain.allocate(inner);
        let mut stored = plain.clone();
        stored.store(outer, 8, false, inner);
        for (mut a, b) in [(plain.clone(), &stored), (stored.clone(), &plain)] {
            a.intersect(b);
            assert_eq!((a.load(outer, 8), a.load(outer, 12)), (Content::Unknown, Content::Zero));
            assert!(!a.contains(inner));
        }
    }

    #[test]
    fn a_loop_kills_the_cells_that_it_changes_and_the_objects_that_it_stores_there() {
        let [outer, inner, later] = values();
        let mut before = NonEscapingObjects::default();
        before.allocate(outer);
        before.allocate(inner);
        let mut after = before.clone();
        after.store(outer, 8, false, inner);
        let kills = before.find_kills(&after);
        assert_eq!(kills, [(outer, Some(8)), (inner, None)]);
        before.apply_kills(&kills, later);
        assert_eq!((before.find_kills(&after), before.load(outer, 12)), (vec![], Content::Zero));
    }
}
