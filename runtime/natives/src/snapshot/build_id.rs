//! What tells this build of rjvm from any other, whose metadata may be laid out differently.

pub(super) const SIZE: usize = 8;

/// The start of the id that the linker computed from the executable's content.
pub(super) fn get() -> [u8; SIZE] {
    const GNU_BUILD_ID: u32 = 3;
    // SAFETY: the kernel gives the address and the number of the program headers, and a note segment is mapped and is a
    // sequence of notes, each with its two sizes and its type before its name and its content.
    unsafe {
        let (first, count) = (libc::getauxval(libc::AT_PHDR), libc::getauxval(libc::AT_PHNUM));
        let headers = std::slice::from_raw_parts(first as *const libc::Elf64_Phdr, count as usize);
        let base = first - headers.iter().find(|header| header.p_type == libc::PT_PHDR).map_or(first, |it| it.p_vaddr);
        for segment in headers.iter().filter(|header| header.p_type == libc::PT_NOTE) {
            let mut note = base + segment.p_vaddr;
            while note < base + segment.p_vaddr + segment.p_memsz {
                let [name_size, size, kind] = (note as *const [u32; 3]).read();
                let content = (note + 12 + u64::from(name_size)).next_multiple_of(segment.p_align);
                if kind == GNU_BUILD_ID {
                    return (content as *const [u8; SIZE]).read();
                }
                note = (content + u64::from(size)).next_multiple_of(segment.p_align);
            }
        }
    }
    panic!("the executable was linked without a build id")
}
