// Squares each element, and panics at a 99. It needs no `core` built for nvptx64.
#![feature(no_core, lang_items, abi_ptx, link_llvm_intrinsics, intrinsics, rustc_attrs)]
#![allow(internal_features)]
#![no_core]

#[lang = "pointee_sized"]
trait PointeeSized {}
#[lang = "meta_sized"]
trait MetaSized: PointeeSized {}
#[lang = "sized"]
trait Sized: MetaSized {}
#[lang = "freeze"]
unsafe trait Freeze {}
#[lang = "drop_in_place"]
unsafe fn drop_in_place<T: PointeeSized>(_: *mut T) {}
#[lang = "copy"]
trait Copy {}
impl Copy for u32 {}
impl Copy for usize {}
impl<T> Copy for *mut T {}

#[rustc_intrinsic]
fn wrapping_mul<T: Copy>(a: T, b: T) -> T;
#[rustc_intrinsic]
unsafe fn offset<Pointer, Delta>(base: Pointer, by: Delta) -> Pointer;

extern "C" {
    #[link_name = "llvm.nvvm.read.ptx.sreg.tid.x"]
    fn thread() -> u32;
    fn panic_at(value: u32) -> !;
}

struct Cell<T>(T);
impl Cell<u32> {
    fn squared(self) -> u32 {
        wrapping_mul(self.0, self.0)
    }
}

#[no_mangle]
pub unsafe extern "ptx-kernel" fn k(x: *mut u32) {
    let at = offset(x, thread() as usize);
    match *at {
        99 => panic_at(99),
        value => *at = Cell(value).squared(),
    }
}
