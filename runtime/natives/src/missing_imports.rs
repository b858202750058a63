//! Defines the VM functions that a later JDK update imports and that the executable does not export.
//!
//! The dynamic linker rejects a library over one undefined symbol if the library is linked with `BIND_NOW`, or has the
//! function in a table. Each such symbol gets a generated shared object, whose one function reports the name when called.

use std::ffi::{CStr, CString, c_char};
use std::fs::File;
use std::io::{self, Write};
use std::mem::offset_of;
use std::os::fd::{AsRawFd, FromRawFd};
use std::path::Path;

use libc::{Elf64_Ehdr, Elf64_Phdr, Elf64_Sym};
use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_NOW};

/// The prefix of the symbol versions of `libjvm.so`.
const VM_SYMBOL_VERSION: &str = "SUNWprivate_";

const DT_NULL: u64 = 0;
const DT_HASH: u64 = 4;
const DT_STRTAB: u64 = 5;
const DT_SYMTAB: u64 = 6;
const DT_STRSZ: u64 = 10;
const DT_SYMENT: u64 = 11;
/// `st_info` for `STB_GLOBAL` and `STT_FUNC`.
const GLOBAL_FUNCTION: u8 = 0x12;

/// Returns the undefined symbol that `linker_error` names, if the importing library expects it from the VM.
pub fn parse_missing_import<'e>(linker_error: &'e str, jdk_home: &Path) -> Option<&'e str> {
    let (importer, symbol) = linker_error.split_once(": undefined symbol: ")?;
    match symbol.split_once(", version ") {
        Some((name, version)) => version.starts_with(VM_SYMBOL_VERSION).then_some(name),
        None => Path::new(importer).starts_with(jdk_home).then_some(symbol),
    }
}

/// Adds a function called `name` to the global symbol scope, for the rest of the process.
pub fn define_stub(name: &str) -> io::Result<()> {
    // SAFETY: the name is a C string.
    let descriptor = unsafe { libc::memfd_create(c"rjvm-import-stub".as_ptr(), libc::MFD_CLOEXEC) };
    if descriptor < 0 {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the descriptor is new, and has no other owner.
    let mut file = unsafe { File::from_raw_fd(descriptor) };
    file.write_all(&build_shared_object(&CString::new(name)?))?;
    let path = format!("/proc/self/fd/{}", file.as_raw_fd());
    // SAFETY: the shared object has no initializers.
    let library = unsafe { Library::open(Some(&path), RTLD_NOW | RTLD_GLOBAL) }.map_err(io::Error::other)?;
    // The dynamic linker identifies a library by its path, so the descriptor's number must not be reused.
    std::mem::forget((library, file));
    Ok(())
}

unsafe extern "C" fn report_call(name: *const c_char) -> ! {
    // SAFETY: the stub passes its own name from the string table.
    crate::exports::refuse(&unsafe { CStr::from_ptr(name) }.to_string_lossy())
}

/// A shared object up to its string table, which follows directly. It has no padding bytes.
#[repr(C)]
struct SharedObject {
    header: Elf64_Ehdr,
    segments: [Elf64_Phdr; 3],
    dynamic_entries: [[u64; 2]; 6],
    symbols: [Elf64_Sym; 2],
    /// The bucket count, the chain count, one bucket, two chain entries, and an unused word.
    hash_table: [u32; 6],
    code: [u8; 24],
}

fn build_shared_object(name: &CStr) -> Vec<u8> {
    const STRING_TABLE_OFFSET: usize = size_of::<SharedObject>();
    const NAME_INDEX: usize = 1;
    const LEA_LENGTH: usize = 7;
    let string_table = [&[0], name.to_bytes_with_nul()].concat();
    let segment = |p_type, p_flags, offset: usize, size: usize| {
        let (offset, size) = (offset as u64, size as u64);
        let p_align = if p_type == libc::PT_LOAD { rjvm_runtime::model::layout::PAGE_SIZE as u64 } else { 8 };
        let (p_offset, p_vaddr, p_paddr, p_filesz, p_memsz) = (offset, offset, offset, size, size);
        Elf64_Phdr { p_type, p_flags, p_offset, p_vaddr, p_paddr, p_filesz, p_memsz, p_align }
    };
    let dynamic_entries = [
        [DT_HASH, offset_of!(SharedObject, hash_table) as u64],
        [DT_STRTAB, STRING_TABLE_OFFSET as u64],
        [DT_SYMTAB, offset_of!(SharedObject, symbols) as u64],
        [DT_STRSZ, string_table.len() as u64],
        [DT_SYMENT, size_of::<Elf64_Sym>() as u64],
        [DT_NULL, 0],
    ];
    let name_displacement = (STRING_TABLE_OFFSET + NAME_INDEX - offset_of!(SharedObject, code) - LEA_LENGTH) as u32;
    // `lea rdi, [rip + name]`, `mov rax, report_call` and `jmp rax`, padded with `int3`.
    let code = [
        &[0x48, 0x8d, 0x3d][..],
        &name_displacement.to_le_bytes(),
        &[0x48, 0xb8],
        &(report_call as *const () as u64).to_le_bytes(),
        &[0xff, 0xe0],
        &[0xcc; 5],
    ];
    let null_symbol = Elf64_Sym { st_name: 0, st_info: 0, st_other: 0, st_shndx: 0, st_value: 0, st_size: 0 };
    let object = SharedObject {
        header: Elf64_Ehdr {
            // The magic number, `ELFCLASS64`, `ELFDATA2LSB` and `EV_CURRENT`.
            e_ident: *b"\x7fELF\x02\x01\x01\0\0\0\0\0\0\0\0\0",
            e_type: libc::ET_DYN,
            e_machine: libc::EM_X86_64,
            e_version: libc::EV_CURRENT,
            e_entry: 0,
            e_phoff: offset_of!(SharedObject, segments) as u64,
            e_shoff: 0,
            e_flags: 0,
            e_ehsize: size_of::<Elf64_Ehdr>() as u16,
            e_phentsize: size_of::<Elf64_Phdr>() as u16,
            e_phnum: 3,
            e_shentsize: 0,
            e_shnum: 0,
            e_shstrndx: 0,
        },
        segments: [
            // Before version 2.35, glibc relocates the dynamic entries in place.
            segment(libc::PT_LOAD, libc::PF_R | libc::PF_W | libc::PF_X, 0, STRING_TABLE_OFFSET + string_table.len()),
            segment(
                libc::PT_DYNAMIC,
                libc::PF_R | libc::PF_W,
                offset_of!(SharedObject, dynamic_entries),
                size_of_val(&dynamic_entries),
            ),
            // Without this segment, the object would request executable stacks.
            segment(libc::PT_GNU_STACK, libc::PF_R | libc::PF_W, 0, 0),
        ],
        dynamic_entries,
        symbols: [
            null_symbol,
            Elf64_Sym {
                st_name: NAME_INDEX as u32,
                st_info: GLOBAL_FUNCTION,
                // Any section index other than `SHN_UNDEF` marks a definition.
                st_shndx: 1,
                st_value: offset_of!(SharedObject, code) as u64,
                ..null_symbol
            },
        ],
        hash_table: [1, 2, 1, 0, 0, 0],
        code: code.concat().try_into().expect("the instructions and their padding fill the field"),
    };
    // SAFETY: the structure consists of integers, with no padding bytes.
    let bytes = unsafe { std::slice::from_raw_parts((&raw const object).cast::<u8>(), STRING_TABLE_OFFSET) };
    [bytes, &string_table].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_imports_from_the_vm_get_stubs() {
        let parse = |error| parse_missing_import(error, Path::new("/jdk"));
        assert_eq!(parse("/jdk/lib/libjava.so: undefined symbol: JVM_New, version SUNWprivate_1.1"), Some("JVM_New"));
        assert_eq!(parse("/jdk/lib/libjava.so: undefined symbol: new_function"), Some("new_function"));
        assert_eq!(parse("/jdk/lib/libjava.so: undefined symbol: pipe9, version GLIBC_2.99"), None);
        assert_eq!(parse("/app/libapp.so: undefined symbol: new_function"), None);
        assert_eq!(parse("/jdk/lib/libx.so: cannot open shared object file: No such file or directory"), None);
    }
}
