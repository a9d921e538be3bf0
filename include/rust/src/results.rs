//! What requests give besides values of the user's own types.

use crate::derivatives::Input;
use crate::parameters::{flatten, shaped, Parameters};
use std::ffi::{c_int, c_void, CStr};
use std::{fmt, mem, ops, ptr, slice};

extern "C" {
    fn ad_pullback(pullback: *mut c_void, dy: *const f64, dx: *mut f64);
    fn ad_free_pullback(pullback: *mut c_void);
    fn ad_free_sparse(matrix: &mut RawSparse);
}

/// A dense matrix, indexed by `(row, column)`.
#[derive(Clone, Debug, PartialEq)]
pub struct Matrix {
    pub rows: usize,
    pub columns: usize,
    /// Row by row.
    pub values: Vec<f64>,
}

impl Matrix {
    pub(crate) fn zeros(rows: usize, columns: usize) -> Self {
        let length = rows.checked_mul(columns).expect("the matrix is too large");
        Self { rows, columns, values: vec![0.0; length] }
    }

    pub fn row(&self, row: usize) -> &[f64] {
        &self.values[row * self.columns..][..self.columns]
    }
}

impl ops::Index<(usize, usize)> for Matrix {
    type Output = f64;
    fn index(&self, (row, column): (usize, usize)) -> &f64 {
        &self.row(row)[column]
    }
}

/// The tape of one run. Each use costs only a reverse sweep.
pub struct Pullback<X> {
    pub(crate) raw: *mut c_void,
    pub(crate) like: X,
    pub(crate) n: usize,
    pub(crate) m: usize,
}

impl<X: Parameters> Pullback<X> {
    /// The product of `dy` and the Jacobian, in the shape of the input.
    ///
    /// # Panics
    /// If `dy` and the output differ in their number of floats.
    #[track_caller]
    pub fn apply<Y: Input + ?Sized>(&mut self, dy: &Y) -> X {
        let (dy, mut dx) = (flatten(&dy.to_owned()), vec![0.0; self.n]);
        assert_eq!(dy.len(), self.m, "one weight for each output");
        // SAFETY: the arrays have the lengths of the call that made the tape.
        unsafe { ad_pullback(self.raw, dy.as_ptr(), dx.as_mut_ptr()) };
        shaped(&self.like, &dx)
    }
}

impl<X> Drop for Pullback<X> {
    fn drop(&mut self) {
        // SAFETY: it owns the tape.
        unsafe { ad_free_pullback(self.raw) }
    }
}

/// `AdSparse`.
#[repr(C)]
pub struct RawSparse {
    rows: usize,
    columns: usize,
    row_start: *const usize,
    column: *const usize,
    value: *const f64,
    sweeps: usize,
    discoveries: usize,
    plan: *mut c_void,
}

const NO_MATRIX: RawSparse = RawSparse {
    rows: 0,
    columns: 0,
    row_start: ptr::null(),
    column: ptr::null(),
    value: ptr::null(),
    sweeps: 0,
    discoveries: 0,
    plan: ptr::null_mut(),
};

/// A matrix in compressed rows. Start with `Sparse::default()`.
pub struct Sparse(RawSparse);

impl Default for Sparse {
    fn default() -> Self {
        Self(NO_MATRIX)
    }
}

impl Sparse {
    /// After a panic the matrix may be half built, so then it is forgotten.
    pub(crate) fn update(&mut self, fill: impl FnOnce(&mut RawSparse)) {
        let mut raw = mem::replace(&mut self.0, NO_MATRIX);
        fill(&mut raw);
        self.0 = raw;
    }

    fn array<T>(&self, start: *const T, length: usize) -> &[T] {
        match start.is_null() {
            true => &[],
            // SAFETY: the runtime's arrays have these lengths, and last until the next update.
            false => unsafe { slice::from_raw_parts(start, length) },
        }
    }

    /// The numbers of rows and columns.
    pub fn shape(&self) -> (usize, usize) {
        (self.0.rows, self.0.columns)
    }

    /// Row `i` has the entries from `row_starts()[i]` up to `row_starts()[i + 1]`.
    pub fn row_starts(&self) -> &[usize] {
        self.array(self.0.row_start, self.0.rows + 1)
    }

    pub fn columns(&self) -> &[usize] {
        self.array(self.0.column, *self.row_starts().last().unwrap_or(&0))
    }

    pub fn values(&self) -> &[f64] {
        self.array(self.0.value, self.columns().len())
    }

    /// The columns and values of one row's entries.
    pub fn row(&self, row: usize) -> impl Iterator<Item = (usize, f64)> + '_ {
        (self.row_starts()[row]..self.row_starts()[row + 1])
            .map(|at| (self.columns()[at], self.values()[at]))
    }

    /// How often the pattern has been replaced.
    pub fn discoveries(&self) -> usize {
        self.0.discoveries
    }
}

impl Drop for Sparse {
    fn drop(&mut self) {
        // SAFETY: it is empty, or as the runtime left it.
        unsafe { ad_free_sparse(&mut self.0) }
    }
}

/// `AdCheck`.
#[repr(C)]
pub struct RawCheck(c_int, usize, [f64; 3], [u8; 160]);

impl RawCheck {
    pub(crate) fn new() -> Self {
        Self(0, 0, [0.0; 3], [0; 160])
    }
}

/// The entry of a gradient that is furthest from its difference quotient. It prints as a sentence.
#[derive(Clone, Debug)]
pub struct Check {
    /// The error is below 1e-6.
    pub passed: bool,
    pub worst: usize,
    pub derivative: f64,
    pub difference: f64,
    /// Their distance, over the largest entry of either gradient.
    pub error: f64,
    message: String,
}

impl From<RawCheck> for Check {
    fn from(RawCheck(passed, worst, [derivative, difference, error], text): RawCheck) -> Self {
        let message = CStr::from_bytes_until_nul(&text).unwrap_or_default();
        Self {
            passed: passed != 0,
            worst,
            derivative,
            difference,
            error,
            message: message.to_string_lossy().into_owned(),
        }
    }
}

impl fmt::Display for Check {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.message)
    }
}
