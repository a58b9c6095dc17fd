//! The process's allocator. With glibc's, the records of a large stack take over twice their size.

use std::alloc::{GlobalAlloc, Layout, System};
use std::time::Duration;

use mimalloc::MiMalloc;

#[global_allocator]
static ALLOCATOR: BySize = BySize;

/// From this size on, glibc maps each block by itself and unmaps it again. mimalloc would keep its
/// addresses, or its tables for them, and a limit on the process's data counts both.
const LARGE: usize = 32 << 20;

struct BySize;

// SAFETY: a block goes back to the allocator that made it, since its size chooses that.
#[allow(unsafe_code)]
unsafe impl GlobalAlloc for BySize {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        unsafe { if layout.size() < LARGE { MiMalloc.alloc(layout) } else { System.alloc(layout) } }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        unsafe {
            if layout.size() < LARGE {
                MiMalloc.alloc_zeroed(layout)
            } else {
                System.alloc_zeroed(layout)
            }
        }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe {
            if layout.size() < LARGE {
                MiMalloc.dealloc(block, layout)
            } else {
                System.dealloc(block, layout)
            }
        }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        unsafe {
            match (layout.size() < LARGE, size < LARGE) {
                (true, true) => MiMalloc.realloc(block, layout, size),
                (false, false) => System.realloc(block, layout, size),
                _ => {
                    let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
                    if !moved.is_null() {
                        moved.copy_from_nonoverlapping(block, size.min(layout.size()));
                        self.dealloc(block, layout);
                    }
                    moved
                }
            }
        }
    }
}

const INTERVAL: Duration = Duration::from_secs(1);

/// A limit on the process's data counts all the addresses that the allocator has taken.
pub fn spare_addresses() {
    const ARENA_KIBIBYTES: std::ffi::c_long = 128 << 10;
    // By default it takes 1 GiB at a time.
    mimalloc::option_set(mimalloc::sys::mi_option_arena_reserve, ARENA_KIBIBYTES);
    // It would move each block of some megabytes that grows to fresh addresses, and keep its tables for those for ever.
    mimalloc::option_set(mimalloc::sys::mi_option_remap_threshold, 0);
}

/// Hands freed memory back to the system, for ever. The allocator does so by itself only while it
/// is in use, so a server would keep its peak when the work has ended.
pub async fn give_back() {
    loop {
        tokio::time::sleep(INTERVAL).await;
        mimalloc::collect(false);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_block_keeps_its_bytes_on_the_way_to_the_other_allocator_and_back() {
        let mut block = vec![7_u8; 1000];
        for size in [LARGE - 1, LARGE, 2 * LARGE, LARGE, 1000] {
            block.reserve_exact(size - block.len());
            block.shrink_to(size);
            assert_eq!((block.capacity(), &block[..]), (size, &[7; 1000][..]));
        }
    }
}
