//! A mistake is reported at its line, in Rust's words.
extern "C" {
    fn undefined(x: f64) -> f64;
}

fn main() {
    // CHECK: opaque.rs:[[@LINE+3]]:{{.*}} error: cannot differentiate through 'undefined'
    // CHECK-NEXT: note: {{.*}} adlir::rule!; wrap the call in adlir::no_diff(|| ...)
    // CHECK-NOT: {{library|rust}}/
    let sum = |x: &[f64]| -> f64 { x.iter().map(|value| unsafe { undefined(*value) }).sum() };
    adlir::grad(sum, &[1.0, 2.0]);
}
