//! What the passes of one compilation share: the VM, and analyses that are reused while the edges stay the same.

use std::cell::RefCell;
use std::rc::Rc;

use crate::analysis::{Cfg, Loops};
use crate::ir::Graph;
use crate::vm::Vm;

pub struct Shared<'a> {
    pub vm: &'a dyn Vm,
    cfg: RefCell<Option<Rc<Cfg>>>,
    loops: RefCell<Option<Rc<Loops>>>,
}

impl Shared<'_> {
    pub fn new(vm: &dyn Vm) -> Shared<'_> {
        Shared { vm, cfg: RefCell::default(), loops: RefCell::default() }
    }

    pub fn cfg(&self, graph: &Graph) -> Rc<Cfg> {
        let mut cfg = self.cfg.borrow_mut();
        if cfg.take_if(|cfg| !cfg.describes(graph)).is_some() {
            self.loops.take();
        }
        cfg.get_or_insert_with(|| Rc::new(Cfg::new(graph))).clone()
    }

    pub fn cfg_and_loops(&self, graph: &Graph) -> (Rc<Cfg>, Rc<Loops>) {
        let cfg = self.cfg(graph);
        let loops = self.loops.borrow_mut().get_or_insert_with(|| Rc::new(Loops::new(&cfg))).clone();
        (cfg, loops)
    }
}
