//! The functions of the VM that compiled code calls by name. The VM gives their addresses.

/// A runtime entry.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Entry {
    /// `()`. Like the other `Throw` entries, it never returns.
    ThrowNullPointer,
    /// `(array, index)`
    ThrowIndexOutOfBounds,
    /// `(object, class)`
    ThrowClassCast,
    /// `(value)`
    ThrowArrayStore,
    /// `()`
    ThrowDivisionByZero,
    /// `(length)`
    ThrowNegativeArraySize,
    /// `(exception)`
    Throw,
    /// `(class)`: an instance that compiled code cannot allocate itself.
    NewInstance,
    /// `(array class, dimensions as an int[])`: the new array.
    NewMultiArray,
    /// `(class)`: returns when it is initialized, or is being initialized by this thread.
    InitializeClass,
}
