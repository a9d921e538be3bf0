// A float that is formatted and parsed again has lost its derivative.
// REQUIRES: cargo
// RUN: rustc --edition=2021 --crate-type=staticlib -g -Clinker-plugin-lto -Copt-level=2 %s -o %t.a
// RUN: ad-cc %S/Inputs/parsed-main.c %t.a -lm -o %t 2>&1 | FileCheck %s
// CHECK: warning: derivative is lost {{.*}}[ad-round-trip]
#[no_mangle]
pub extern "C" fn parsed(x: &f64) -> f64 {
    x + format!("{x}").parse::<f64>().unwrap_or(0.0)
}
