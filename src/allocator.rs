//! A pool for small blocks. A run makes thousands, and glibc's `malloc` would take a sixth of its time.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::ptr;

const ALIGNMENT: usize = 16;
/// A block's size is a multiple of `ALIGNMENT`, up to this. Larger ones are the system's.
const LARGEST: usize = 2048;
const CHUNK: Layout = match Layout::from_size_align(16 * LARGEST, ALIGNMENT) {
    Ok(layout) => layout,
    Err(_) => unreachable!(),
};

thread_local! {
    /// By their size. Each free block starts with the address of the next.
    static FREE: [Cell<*mut u8>; LARGEST / ALIGNMENT + 1] = const { [const { Cell::new(ptr::null_mut()) }; _] };
    /// What is left of the newest chunk. Chunks are never given back, so any thread may free any block.
    static UNUSED: Cell<(*mut u8, usize)> = const { Cell::new((ptr::null_mut(), 0)) };
}

pub struct Pool;

fn block_size(size: usize, alignment: usize) -> Option<usize> {
    (size <= LARGEST && alignment <= ALIGNMENT).then(|| size.next_multiple_of(ALIGNMENT))
}

// Inlined, the methods would be an eighth of all the code.
// SAFETY: a layout alone decides whether a block is the pool's, and callers free with the layout that they allocated
// with. A block is aligned, large enough for a pointer, and either in use or on one free list.
unsafe impl GlobalAlloc for Pool {
    #[inline(never)]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let Some(size) = block_size(layout.size(), layout.align()) else {
            return unsafe { System.alloc(layout) };
        };
        let reused = FREE.with(|lists| lists[size / ALIGNMENT].get());
        if !reused.is_null() {
            FREE.with(|lists| {
                lists[size / ALIGNMENT].set(unsafe { reused.cast::<*mut u8>().read() })
            });
            return reused;
        }
        let (block, left) = match UNUSED.get() {
            (_, left) if left < size => (unsafe { System.alloc(CHUNK) }, CHUNK.size()),
            unused => unused,
        };
        if !block.is_null() {
            UNUSED.set((unsafe { block.add(size) }, left - size));
        }
        block
    }

    #[inline(never)]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        let Some(size) = block_size(layout.size(), layout.align()) else {
            return unsafe { System.dealloc(block, layout) };
        };
        let next = FREE.with(|lists| lists[size / ALIGNMENT].replace(block));
        unsafe { block.cast::<*mut u8>().write(next) };
    }

    #[inline(never)]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        match [layout.size(), new_size].map(|size| block_size(size, layout.align())) {
            [None, None] => unsafe { System.realloc(block, layout, new_size) },
            [old, new] if old == new => block,
            _ => unsafe {
                let moved = self.alloc(Layout::from_size_align_unchecked(new_size, layout.align()));
                if !moved.is_null() {
                    ptr::copy_nonoverlapping(block, moved, layout.size().min(new_size));
                    self.dealloc(block, layout);
                }
                moved
            },
        }
    }
}
