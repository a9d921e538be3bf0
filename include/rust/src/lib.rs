//! Derivatives of ordinary Rust functions. Build with `-Clinker-plugin-lto`, and link with `ad-cc`.
//!
//! A function takes one input, which is any [`Parameters`]: a number, a slice, a tuple of several
//! inputs, or a struct. What a closure captures starts without derivatives. A panic unwinds through
//! these calls as through any other.

mod derivatives;
mod marks;
mod parameters;
mod requests;
mod results;

pub use adlir_derive::Parameters;
pub use derivatives::*;
pub use marks::*;
pub use parameters::{Parameters, Real};
pub use results::{Check, Matrix, Pullback, Sparse};
