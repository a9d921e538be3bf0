//! The requests. Those for a function with several outputs first call it once, to learn their shape.
//!
//! Each `unsafe` block gives a driver a function and a call of one `Bound`, and arrays of the lengths
//! that `adlir.h` asks for.

use crate::parameters::{flatten, shaped, Parameters, Real};
use crate::requests::*;
use crate::results::{Check, Matrix, Pullback, RawCheck, Sparse};

/// What a function of `X` takes a reference to.
pub type View<X> = <<X as ToOwned>::Owned as Parameters>::View;

/// An input: any `Parameters` that is `Clone`, or a slice of them.
pub trait Input: ToOwned<Owned: Parameters> {}
impl<X: ToOwned<Owned: Parameters> + ?Sized> Input for X {}

#[track_caller]
fn direction<X: Input + ?Sized>(given: &X, n: usize) -> Vec<f64> {
    let values = flatten(&given.to_owned());
    assert_eq!(values.len(), n, "one direction for each input");
    values
}

/// The value of `f` at `x`, and its gradient there, in the shape of `x`.
pub fn value_and_grad<X: Input + ?Sized, Y: Real, F: Fn(&View<X>) -> Y>(
    f: F,
    x: &X,
) -> (Y, X::Owned) {
    let bound = Bound::scalar(f, x.to_owned());
    let (call, mut gradient) = (bound.call(&mut []), vec![0.0; bound.n]);
    let value =
        unsafe { __enzyme_drive_gradient(scalar::<X::Owned, Y, F>, &call, gradient.as_mut_ptr()) };
    (Y::nearest(value), shaped(&bound.like, &gradient))
}

/// The gradient of `f` at `x`, in the shape of `x`.
pub fn grad<X: Input + ?Sized, Y: Real, F: Fn(&View<X>) -> Y>(f: F, x: &X) -> X::Owned {
    value_and_grad(f, x).1
}

/// [`value_and_grad`] for a slice of `f64`, whose literals then need no suffix.
pub fn gradient<F: Fn(&[f64]) -> f64>(f: F, x: &[f64]) -> (f64, Vec<f64>) {
    value_and_grad(f, x)
}

/// The value of `f` at `x`, and its derivative along `dx`.
///
/// # Panics
/// If `x` and `dx` differ in their number of floats.
#[track_caller]
pub fn jvp<X: Input + ?Sized, Y: Parameters, F: Fn(&View<X>) -> Y>(f: F, x: &X, dx: &X) -> (Y, Y) {
    let (bound, output, mut y) = Bound::vector(f, x.to_owned());
    let (dx, mut dy) = (direction(dx, bound.n), vec![0.0; bound.m]);
    let call = bound.call(&mut y);
    unsafe { __enzyme_drive_jvp(vector::<X::Owned, Y, F>, &call, dx.as_ptr(), dy.as_mut_ptr()) };
    (shaped(&output, &y), shaped(&output, &dy))
}

/// [`jvp`] for a slice of `f64` and one output. It runs `f` once.
///
/// # Panics
/// If `x` and `along` differ in length.
#[track_caller]
pub fn directional_derivative<F: Fn(&[f64]) -> f64>(f: F, x: &[f64], along: &[f64]) -> (f64, f64) {
    let bound = Bound::scalar(f, x.to_vec());
    let (dx, mut y, mut dy) = (direction(along, bound.n), [0.0], 0.0);
    let call = bound.call(&mut y);
    unsafe { __enzyme_drive_jvp(vector::<Vec<f64>, f64, F>, &call, dx.as_ptr(), &mut dy) };
    (y[0], dy)
}

/// The value of `f` at `x`, and a pullback that holds the tape.
pub fn vjp<X: Input + ?Sized, Y: Parameters, F: Fn(&View<X>) -> Y>(
    f: F,
    x: &X,
) -> (Y, Pullback<X::Owned>) {
    let (bound, output, mut y) = Bound::vector(f, x.to_owned());
    let raw = unsafe { __enzyme_drive_vjp(vector::<X::Owned, Y, F>, &bound.call(&mut y)) };
    let (like, n, m) = (bound.like, bound.n, bound.m);
    (shaped(&output, &y), Pullback { raw, like, n, m })
}

/// A row for each float of the output, and a column for each of the input.
pub fn jacobian<X: Input + ?Sized, Y: Parameters, F: Fn(&View<X>) -> Y>(f: F, x: &X) -> Matrix {
    let (bound, _, mut y) = Bound::vector(f, x.to_owned());
    let (call, mut matrix) = (bound.call(&mut y), Matrix::zeros(bound.m, bound.n));
    unsafe { __enzyme_drive_jacobian(vector::<X::Owned, Y, F>, &call, matrix.values.as_mut_ptr()) };
    matrix
}

/// The product of the Hessian and `v`.
///
/// # Panics
/// If `x` and `v` differ in their number of floats.
#[track_caller]
pub fn hvp<X: Input + ?Sized, Y: Real, F: Fn(&View<X>) -> Y>(f: F, x: &X, v: &X) -> X::Owned {
    let bound = Bound::scalar(f, x.to_owned());
    let (v, mut product) = (direction(v, bound.n), vec![0.0; bound.n]);
    let (call, out) = (bound.call(&mut []), product.as_mut_ptr());
    unsafe { __enzyme_drive_hvp(scalar::<X::Owned, Y, F>, &call, v.as_ptr(), out) };
    shaped(&bound.like, &product)
}

/// A row and a column for each float of the input.
pub fn hessian<X: Input + ?Sized, Y: Real, F: Fn(&View<X>) -> Y>(f: F, x: &X) -> Matrix {
    let bound = Bound::scalar(f, x.to_owned());
    let (call, mut matrix) = (bound.call(&mut []), Matrix::zeros(bound.n, bound.n));
    unsafe { __enzyme_drive_hessian(scalar::<X::Owned, Y, F>, &call, matrix.values.as_mut_ptr()) };
    matrix
}

/// Fills in `matrix`, which keeps its pattern for as long as that fits.
pub fn sparse_jacobian<X: Input + ?Sized, Y: Parameters, F: Fn(&View<X>) -> Y>(
    f: F,
    x: &X,
    matrix: &mut Sparse,
) {
    let (bound, _, mut y) = Bound::vector(f, x.to_owned());
    let call = bound.call(&mut y);
    matrix.update(|raw| unsafe {
        __enzyme_drive_sparse_jacobian(vector::<X::Owned, Y, F>, &call, raw)
    });
}

/// Fills in `matrix` with both triangles. It keeps its pattern for as long as that fits.
pub fn sparse_hessian<X: Input + ?Sized, Y: Real, F: Fn(&View<X>) -> Y>(
    f: F,
    x: &X,
    matrix: &mut Sparse,
) {
    let bound = Bound::scalar(f, x.to_owned());
    let call = bound.call(&mut []);
    matrix.update(|raw| unsafe {
        __enzyme_drive_sparse_hessian(scalar::<X::Owned, Y, F>, &call, raw)
    });
}

/// Compares the gradient with central differences, which need the precision of `f64`.
pub fn check_gradient<X: Input + ?Sized, F: Fn(&View<X>) -> f64>(f: F, x: &X) -> Check {
    let (bound, mut check) = (Bound::scalar(f, x.to_owned()), RawCheck::new());
    unsafe { __enzyme_drive_check(scalar::<X::Owned, f64, F>, &bound.call(&mut []), &mut check) };
    check.into()
}

/// Calls `solve(u)` with no derivative. Then gives `u` the derivative that keeps the `r` of
/// `residual(u, r)` at zero.
pub fn implicit<F: Fn(&[f64], &mut [f64])>(
    solve: impl FnOnce(&mut [f64]),
    residual: F,
    u: &mut [f64],
) {
    crate::no_diff(|| solve(u));
    let (equations, mut r) = (Equations(residual, u.len()), vec![0.0; u.len()]);
    unsafe { __enzyme_drive_implicit(Equations::<F>::run, &equations.call(u, &mut r)) }
}
