//! What LLVM and the standard library spell with integers, against closed forms.
use std::arch::x86_64::*;
use std::collections::HashMap;

#[derive(Clone)]
enum Term {
    Wide(f64),
    Narrow(f32),
    Scaled(Box<Term>, Box<Term>),
    All(Vec<Term>),
}

fn total(term: &Term) -> f64 {
    match term {
        Term::Wide(value) => *value,
        Term::Narrow(value) => f64::from(*value),
        Term::Scaled(by, rest) => total(by) * total(rest),
        Term::All(terms) => terms.iter().map(total).sum(),
    }
}

fn cloned(x: &[f64]) -> f64 {
    let all = Term::All(vec![Term::Narrow(x[1] as f32), Term::Wide(x[2]), Term::Narrow(1.0)]);
    total(&Term::Scaled(Box::new(Term::Wide(x[0])), Box::new(all)).clone())
}

fn signs(x: &[f32]) -> f32 {
    let lanes: [f32; 4] = unsafe {
        let plain = _mm_andnot_ps(_mm_set1_ps(-0.0), _mm_loadu_ps(x.as_ptr()));
        std::mem::transmute(_mm_xor_ps(plain, _mm_setr_ps(0.0, -0.0, -0.0, 0.0)))
    };
    lanes[0] + 2.0 * lanes[1] + 3.0 * lanes[2] + 4.0 * lanes[3]
}

fn named(x: &[f64]) -> f64 {
    let table = HashMap::from([(String::from("a"), vec![x[0]]), (String::from("b"), x.to_vec())]);
    table["a"][0] * table["b"][x[0] as usize]
}

fn main() {
    assert_eq!(adlir::grad(cloned, &[2.0, 3.0, 5.0]), [9.0, 2.0, 2.0]);
    assert_eq!(adlir::grad(signs, &[-1.0, -2.0, 3.0, 4.0]), [-1.0, 2.0, -3.0, 4.0]);
    assert_eq!(adlir::grad(named, &[1.5, 7.0]), [7.0, 1.5]);
}
