//! What a function says about its own derivative.

use crate::parameters::Real;
use std::ffi::{c_char, CStr};

extern "C" {
    fn adlir_checkpoint(bytes: u64);
    fn ad_set_tape_budget(bytes: usize) -> usize;
    fn ad_take_ties(places: *mut *const c_char, room: usize) -> usize;
}

/// `x`, with no derivative.
#[inline]
pub fn detach<R: Real>(x: R) -> R {
    x.detached()
}

/// Adlir knows this by name.
#[inline(never)]
fn adlir_no_diff_call<T>(body: impl FnOnce() -> T) -> T {
    // Otherwise LLVM may see what it returns, and use that in place of the result.
    std::hint::black_box(body())
}

/// Runs `body`. What it returns and writes has no derivative.
#[inline]
pub fn no_diff<T>(body: impl FnOnce() -> T) -> T {
    adlir_no_diff_call(body)
}

/// In a loop's body, has reverse mode keep a few snapshots of the loop's state in place of a tape.
/// They take at most `bytes`; with 0, what it needs to run no step more than three extra times.
#[inline(always)]
pub fn checkpoint(bytes: u64) {
    // SAFETY: it only marks the loop.
    unsafe { adlir_checkpoint(bytes) }
}

/// Sets the bytes that each later request may take, before its loops checkpoint by themselves. 0
/// brings the default back. Gives what an earlier call set, or 0.
pub fn set_tape_budget(bytes: usize) -> usize {
    // SAFETY: it takes any number.
    unsafe { ad_set_tape_budget(bytes) }
}

/// The places, as "file:line", where a derivative has met a tie since the last call; 256 at most.
pub fn take_ties() -> Vec<String> {
    let mut places = [std::ptr::null(); 256];
    // SAFETY: it writes no more than there is room for, and the strings stay valid.
    let count = unsafe { ad_take_ties(places.as_mut_ptr(), places.len()) };
    let text = |&place| unsafe { CStr::from_ptr(place) }.to_string_lossy().into();
    places.iter().take(count).map(text).collect()
}

/// Defines a function whose derivative is given, and not made from its body.
///
/// For a function of `f32`s or `f64`s, `partials` takes the same arguments, and gives the result
/// and an array of its partials. It serves every mode and order:
///
/// ```ignore
/// adlir::rule! {
///     fn lambert(x: f64) -> f64 { solve(x) }
///     partials = |x| { let w = lambert(x); (w, [w / (x * (1.0 + w))]) }
/// }
/// ```
///
/// For a function from one slice to another, `jvp` gets `(x, dx, y, dy)` and writes `dy`, and `vjp`
/// gets `(x, dx, y, dy)` and writes `dx`. In both, `y` is the function's output.
#[macro_export]
macro_rules! rule {
    (
        $(#[$attribute:meta])* $visible:vis fn $name:ident($x:ident: &[f64], $y:ident: &mut [f64]) $body:block
        jvp = $jvp:expr, vjp = $vjp:expr $(,)?
    ) => {
        $(#[$attribute])*
        $visible fn $name(inputs: &[f64], outputs: &mut [f64]) {
            use ::core::slice::{from_raw_parts as read, from_raw_parts_mut as write};
            type Array = *mut f64;
            fn body($x: &[f64], $y: &mut [f64]) $body
            #[inline(never)]
            unsafe extern "C-unwind" fn $name(x: Array, n: usize, y: Array, m: usize) {
                unsafe { body(read(x, n), write(y, m)) }
            }
            unsafe extern "C-unwind" fn tangent(x: Array, dx: Array, n: usize, y: Array, dy: Array, m: usize) {
                let jvp: fn(&[f64], &[f64], &[f64], &mut [f64]) = $jvp;
                unsafe { $name(x, n, y, m) };
                unsafe { jvp(read(x, n), read(dx, n), read(y, m), write(dy, m)) }
            }
            unsafe extern "C-unwind" fn first(x: Array, _: Array, n: usize, y: Array, _: Array, m: usize) {
                unsafe { $name(x, n, y, m) }
            }
            unsafe extern "C-unwind" fn second(x: Array, dx: Array, n: usize, y: Array, dy: Array, m: usize) {
                let vjp: fn(&[f64], &mut [f64], &[f64], &[f64]) = $vjp;
                unsafe { vjp(read(x, n), write(dx, n), read(y, m), read(dy, m)) };
                unsafe { write(dy, m) }.fill(0.0)
            }
            $crate::register!(__enzyme_register_derivative, $name, tangent);
            $crate::register!(__enzyme_register_gradient, $name, first, second);
            // Nothing overwrites these copies, so the reverse rule needs no tape.
            let (mut x, mut y) = (inputs.to_vec(), ::std::vec![0.0; outputs.len()]);
            unsafe { $name(x.as_mut_ptr(), x.len(), y.as_mut_ptr(), y.len()) };
            outputs.copy_from_slice(&y)
        }
    };
    (
        $(#[$attribute:meta])* $visible:vis fn $name:ident($($x:ident: $kind:ty),+ $(,)?) -> $result:ty $body:block
        partials = $partials:expr $(,)?
    ) => {
        $(#[$attribute])*
        $visible fn $name($($x: $kind),+) -> $result {
            #[inline(never)]
            extern "C-unwind" fn primal($($x: $kind),+) -> $result $body
            unsafe extern "C-unwind" fn rule($($x: $kind,)+ out: *mut f64) -> $result {
                const COUNT: usize = [$(stringify!($x)),+].len();
                const fn is_real<R: $crate::Real>() {}
                $(is_real::<$kind>();)+
                let partials: fn($($kind),+) -> ($result, [$result; COUNT]) = $partials;
                let (value, slopes) = partials($($x),+);
                for at in 0..COUNT {
                    unsafe { *out.add(at) = slopes[at].into() };
                }
                value
            }
            $crate::register!(__enzyme_register_partials, primal, rule);
            primal($($x),+)
        }
    };
}

/// The addresses in a registration, which only the link reads.
#[doc(hidden)]
#[repr(transparent)]
pub struct Functions<const N: usize>(pub [*const (); N]);
// SAFETY: nothing is read or written through them.
unsafe impl<const N: usize> Sync for Functions<N> {}

#[doc(hidden)]
#[macro_export]
macro_rules! register {
    ($kind:ident, $($function:ident),+) => {
        #[used]
        #[allow(non_upper_case_globals)]
        static $kind: $crate::Functions<{ [$(stringify!($function)),+].len() }> =
            $crate::Functions([$($function as *const ()),+]);
    };
}
