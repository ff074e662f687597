//! Memory whose calls never overlap. Operations check results on all cores, and a driver that is not
//! thread-safe should fail the tests that are about threads, not any test at random.

use std::sync::{Arc, Mutex};

use crate::device::{Buffer, Memory, Pinned, Rectangle, Result};

pub struct OneAtATime(pub Mutex<Arc<dyn Memory + Send>>);

/// Passes each method on to the memory inside, under the lock.
macro_rules! locked {
    ($(fn $method:ident($($name:ident: $kind:ty),*) -> $output:ty;)*) => {$(
        fn $method(&self, $($name: $kind),*) -> Result<$output> {
            self.0.lock().unwrap().$method($($name),*)
        }
    )*};
}

impl Memory for OneAtATime {
    locked! {
        fn allocate(size: usize) -> Box<dyn Buffer>;
        fn allocate_pitched(row_bytes: usize, rows: usize) -> (Box<dyn Buffer>, usize);
        fn view(whole: &dyn Buffer, offset: usize, size: usize) -> Box<dyn Buffer>;
        fn pin(size: usize) -> Box<dyn Pinned>;
        fn write(to: &dyn Buffer, offset: usize, bytes: &[u8]) -> ();
        fn read(from: &dyn Buffer, offset: usize, bytes: &mut [u8]) -> ();
        fn copy(from: &dyn Buffer, start: usize, to: &dyn Buffer, offset: usize, size: usize) -> ();
        fn fill(to: &dyn Buffer, offset: usize, size: usize, pattern: &[u8]) -> ();
        fn write_rectangle(from: &[u8], to: &dyn Buffer, rectangle: &Rectangle) -> ();
        fn read_rectangle(from: &dyn Buffer, to: &mut [u8], rectangle: &Rectangle) -> ();
        fn copy_rectangle(from: &dyn Buffer, to: &dyn Buffer, rectangle: &Rectangle) -> ();
        fn allocate_mappable(size: usize) -> Box<dyn Buffer>;
        fn write_mapped(to: &dyn Buffer, offset: usize, bytes: &[u8]) -> ();
        fn read_mapped(from: &dyn Buffer, offset: usize, bytes: &mut [u8]) -> ();
    }
}
