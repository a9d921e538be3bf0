//! Derivatives of ordinary Rust functions. Build with `-Clinker-plugin-lto`, and link with `ad-cc`.
//!
//! What a closure captures is constant. A panic unwinds through these calls as through any other.

use std::ffi::c_void;

#[repr(C)]
struct Pair(f64, f64);

extern "C-unwind" {
    static enzyme_const: i32;
    static enzyme_primal_return: i32;
    fn __enzyme_autodiff_rust(function: *const c_void, ...) -> f64;
    fn __enzyme_fwddiff_rust(function: *const c_void, ...) -> Pair;
}

unsafe extern "C-unwind" fn apply<F: Fn(&[f64]) -> f64>(f: &F, x: *const f64, n: usize) -> f64 {
    f(std::slice::from_raw_parts(x, n))
}

/// The value of `f` at `x`, and its gradient there.
pub fn gradient<F: Fn(&[f64]) -> f64>(f: F, x: &[f64]) -> (f64, Vec<f64>) {
    let mut gradient = vec![0.0; x.len()];
    // SAFETY: the shadow is as long as `x`, and the arguments are those of `apply`.
    let value = unsafe {
        __enzyme_autodiff_rust(
            apply::<F> as *const c_void,
            &raw const enzyme_primal_return,
            &raw const enzyme_const,
            &raw const f,
            x.as_ptr(),
            gradient.as_mut_ptr(),
            x.len(),
        )
    };
    (value, gradient)
}

/// The value of `f` at `x`, and its derivative along `direction`.
///
/// # Panics
/// If `x` and `direction` differ in length.
pub fn directional_derivative<F: Fn(&[f64]) -> f64>(
    f: F,
    x: &[f64],
    direction: &[f64],
) -> (f64, f64) {
    assert_eq!(x.len(), direction.len(), "one direction for each input");
    // SAFETY: as above; `apply` only reads `x`, so its shadow is only read too.
    let Pair(value, slope) = unsafe {
        __enzyme_fwddiff_rust(
            apply::<F> as *const c_void,
            &raw const enzyme_primal_return,
            &raw const enzyme_const,
            &raw const f,
            x.as_ptr(),
            direction.as_ptr(),
            x.len(),
        )
    };
    (value, slope)
}
