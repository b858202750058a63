//! Decides which objects can be removed.
//!
//! Invariant: wherever a removed object is live it has one name, so that its fields have one set of values and two names
//! are two objects. Hence an object that is passed to a parameter is dead afterwards, and one that is stored in another is
//! never loaded from there.

use cranelift_entity::{EntitySet, SecondaryMap};
use smallvec::SmallVec;

use super::objects::{ObjectId, Objects, Role, accessed_field};
use crate::analysis::{Cfg, Site};
use crate::ir::{Block, Graph, Op};
use crate::vm::Vm;

pub struct EscapeResult {
    pub kept: EntitySet<ObjectId>,
    /// The objects that are stored to or locked outside their own blocks.
    pub mutable: EntitySet<ObjectId>,
    /// The objects, of those that are mutable or passed on, that are live at the top of each block.
    pub live: SecondaryMap<Block, SmallVec<ObjectId, 4>>,
    /// When an object is kept, these are too.
    followers: SecondaryMap<ObjectId, Vec<ObjectId>>,
    /// The objects in which each one is stored.
    holders: SecondaryMap<ObjectId, Vec<ObjectId>>,
}

impl EscapeResult {
    pub fn new(graph: &Graph, vm: &dyn Vm, cfg: &Cfg, objects: &Objects) -> EscapeResult {
        let (kept, mutable, live) = Default::default();
        let mut result =
            EscapeResult { kept, mutable, live, followers: SecondaryMap::new(), holders: SecondaryMap::new() };
        for (id, object) in &objects.all {
            if object
                .uses
                .iter()
                .any(|(site, role)| site.block != object.home && matches!(role, Role::Store(_) | Role::Lock))
            {
                result.mutable.insert(id);
            }
        }
        let escaping: Vec<ObjectId> =
            objects.all.keys().filter(|&id| !result.relate(graph, vm, cfg, objects, id)).collect();
        escaping.into_iter().for_each(|id| result.keep(id));
        for (id, object) in &objects.all {
            let is_passed = object.roles().any(|role| matches!(role, Role::Passed(_)));
            if !result.kept.contains(id) && (is_passed || result.mutable.contains(id)) {
                result.find_live_blocks(cfg, objects, id);
                if !result.dies_when_passed(graph, objects, id) {
                    result.keep(id);
                }
            }
        }
        result
    }

    /// Ties an object's fate to that of others. Says whether its own uses allow its removal.
    fn relate(&mut self, graph: &Graph, vm: &dyn Vm, cfg: &Cfg, objects: &Objects, id: ObjectId) -> bool {
        let object = &objects.all[id];
        let is_locked = |object: &super::objects::Object| object.roles().any(|role| role == Role::Lock);
        let mut is_removable = true;
        if graph[object.value].op == Op::Param {
            let position =
                graph[object.home].params.iter().position(|&param| param == object.value).expect("it lies in its home");
            let mut inputs = cfg.predecessors(object.home).iter().map(|&edge| objects.of(graph[edge].args[position]));
            is_removable = !is_locked(object)
                && inputs.all(|input| input.is_some_and(|it| it.shape == object.shape && !is_locked(it)));
        }
        for role in object.roles() {
            match role {
                Role::Escape => is_removable = false,
                Role::Passed(param) => match objects.ids[param] {
                    Some(param) => {
                        self.followers[id].push(param);
                        self.followers[param].push(id);
                    }
                    None => is_removable = false,
                },
                Role::Stored(store) => {
                    let holder = objects.ids[graph[store].args[0]].filter(|&holder| {
                        let field = accessed_field(graph, vm, objects.all[holder].shape, store);
                        let reveals = |role| matches!(role, Role::Passed(_)) || Some(role) == field.map(Role::Load);
                        !self.mutable.contains(holder) && !objects.all[holder].roles().any(reveals)
                    });
                    is_removable &= holder.is_some();
                    holder.inspect(|&holder| self.followers[holder].push(id));
                    self.holders[id].extend(holder);
                }
                Role::Load(_) | Role::Store(_) | Role::Lock | Role::Harmless => {}
            }
        }
        is_removable
    }

    fn keep(&mut self, id: ObjectId) {
        let mut pending = vec![id];
        while let Some(id) = pending.pop() {
            if self.kept.insert(id) {
                pending.append(&mut self.followers[id]);
            }
        }
    }

    /// An object is live wherever it, or an object that holds it, is yet to be used.
    fn find_live_blocks(&mut self, cfg: &Cfg, objects: &Objects, id: ObjectId) {
        let mut users = vec![id];
        let mut pending = Vec::new();
        for next in 0.. {
            let Some(&user) = users.get(next) else { break };
            pending.extend(objects.all[user].uses.iter().map(|(site, _)| site.block));
            for &holder in &self.holders[user] {
                if !users.contains(&holder) {
                    users.push(holder);
                }
            }
        }
        while let Some(block) = pending.pop() {
            if block != objects.all[id].home && self.live[block].last() != Some(&id) {
                self.live[block].push(id);
                pending.extend(cfg.predecessors(block).iter().map(|edge| edge.from));
            }
        }
    }

    fn dies_when_passed(&self, graph: &Graph, objects: &Objects, id: ObjectId) -> bool {
        objects.all[id].uses.iter().all(|(site, _)| {
            let Site::Edge(index, _) = site.site else { return true };
            let edge = &graph[site.block].successors[index];
            self.live[edge.target].last() != Some(&id)
                && edge.args.iter().filter(|&&arg| arg == site.value).count() == 1
        })
    }
}
