//! The drivers of `adlir.h`, which take a function from so many doubles to so many.

use crate::parameters::{flatten, shaped, Parameters, Real};
use crate::results::{RawCheck, RawSparse};
use std::ffi::c_void;

/// `AdCall`.
#[repr(C)]
pub struct Call {
    x: *const f64,
    n: usize,
    y: *mut f64,
    m: usize,
    rest: *const c_void,
}

pub type Function = unsafe extern "C-unwind" fn(*const f64, *mut f64, *const c_void) -> f64;

// The link replaces these, and needs the function to be a constant.
extern "C-unwind" {
    pub fn __enzyme_drive_gradient(f: Function, call: &Call, gradient: *mut f64) -> f64;
    pub fn __enzyme_drive_jvp(f: Function, call: &Call, dx: *const f64, dy: *mut f64);
    pub fn __enzyme_drive_vjp(f: Function, call: &Call) -> *mut c_void;
    pub fn __enzyme_drive_jacobian(f: Function, call: &Call, jacobian: *mut f64);
    pub fn __enzyme_drive_hvp(f: Function, call: &Call, v: *const f64, product: *mut f64);
    pub fn __enzyme_drive_hessian(f: Function, call: &Call, hessian: *mut f64);
    pub fn __enzyme_drive_sparse_jacobian(f: Function, call: &Call, matrix: &mut RawSparse);
    pub fn __enzyme_drive_sparse_hessian(f: Function, call: &Call, matrix: &mut RawSparse);
    pub fn __enzyme_drive_implicit(f: Function, call: &Call);
    pub fn __enzyme_drive_check(f: Function, call: &Call, check: &mut RawCheck);
}

/// A function, with the shape of its input and the counts of floats on both sides.
pub struct Bound<F, X> {
    function: F,
    pub like: X,
    pub x: Vec<f64>,
    pub n: usize,
    pub m: usize,
}

impl<X: Parameters, Y: Parameters, F: Fn(&X::View) -> Y> Bound<F, X> {
    pub fn scalar(function: F, like: X) -> Self {
        let x = flatten(&like);
        let (n, m) = (x.len(), 1);
        Self { function, like, x, n, m }
    }

    /// Runs the function once, to learn the shape of its output.
    pub fn vector(function: F, like: X) -> (Self, Y, Vec<f64>) {
        let output = function(like.view());
        let y = flatten(&output);
        let mut bound = Self::scalar(function, like);
        bound.m = y.len();
        (bound, output, y)
    }

    /// `y` has room for the outputs, if the driver wants them there.
    pub fn call(&self, y: &mut [f64]) -> Call {
        Call {
            x: self.x.as_ptr(),
            n: self.n,
            y: y.as_mut_ptr(),
            m: self.m,
            rest: (self as *const Self).cast(),
        }
    }

    /// # Safety
    /// `x` has `n` values.
    #[inline(always)]
    unsafe fn run(&self, x: *const f64) -> Y {
        let values = std::slice::from_raw_parts(x, self.n);
        match X::borrowed(values) {
            Some(view) => (self.function)(view),
            None => (self.function)(shaped(&self.like, values).view()),
        }
    }
}

/// # Safety
/// The arguments are those of a `Bound<F, X>`'s call.
pub unsafe extern "C-unwind" fn scalar<X: Parameters, Y: Real, F: Fn(&X::View) -> Y>(
    x: *const f64,
    _: *mut f64,
    rest: *const c_void,
) -> f64 {
    (*rest.cast::<Bound<F, X>>()).run(x).into()
}

/// # Safety
/// As for `scalar`.
pub unsafe extern "C-unwind" fn vector<X: Parameters, Y: Parameters, F: Fn(&X::View) -> Y>(
    x: *const f64,
    y: *mut f64,
    rest: *const c_void,
) -> f64 {
    let bound = &*rest.cast::<Bound<F, X>>();
    let (outputs, mut count) = (std::slice::from_raw_parts_mut(y, bound.m), 0);
    bound.run(x).visit(&mut |value| {
        outputs[count] = value;
        count += 1;
    });
    assert!(count == bound.m, "the output's size differs between runs");
    0.0
}

/// The equations of an implicit solve, and how many they are.
pub struct Equations<F>(pub F, pub usize);

impl<F: Fn(&[f64], &mut [f64])> Equations<F> {
    /// The driver writes the unknowns too.
    pub fn call(&self, u: &mut [f64], r: &mut [f64]) -> Call {
        Call {
            x: u.as_mut_ptr(),
            n: self.1,
            y: r.as_mut_ptr(),
            m: self.1,
            rest: (self as *const Self).cast(),
        }
    }

    /// # Safety
    /// The arguments are those of its call.
    pub unsafe extern "C-unwind" fn run(u: *const f64, r: *mut f64, rest: *const c_void) -> f64 {
        let Self(residual, n) = &*rest.cast::<Self>();
        residual(std::slice::from_raw_parts(u, *n), std::slice::from_raw_parts_mut(r, *n));
        0.0
    }
}
