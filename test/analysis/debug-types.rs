// Each function only copies, so all that is known of its memory comes from debug types.
// REQUIRES: cargo
// RUN: rustc --edition=2021 --crate-type=lib -g -Ccodegen-units=1 -Cdebug-assertions=off --emit=llvm-bc %s -o %t.bc
// RUN: ad-translate --import-llvm %t.bc | ad-opt -ad-raise -ad-print-types -o /dev/null | FileCheck %s
#![allow(dead_code)]

extern "C" {
    fn __enzyme_autodiff(function: *const u8, ...);
    fn memcpy(to: *mut u8, from: *const u8, bytes: usize) -> *mut u8;
}

macro_rules! copier {
    ($name:ident, $request:ident, $type:ty, $follow:expr) => {
        #[no_mangle]
        unsafe extern "C" fn $name(to: *mut u8, from: *const $type, bytes: usize) {
            let place = from as *const u8;
            memcpy(to, if $follow < 0 { place } else { *(place.offset($follow) as *const *const u8) }, bytes);
        }
        #[no_mangle]
        unsafe fn $request(p: *mut u8, n: usize) {
            __enzyme_autodiff($name as *const u8, p, p, p, p, n);
        }
    };
}

struct Reordered {
    small: u8,
    wide: f64,
    single: f32,
}
enum Term {
    Scale(f64),
    Power(i64),
}

// CHECK-DAG: reordered argument 2: {0: double, 8: float, 12: integer, every 16}
copier!(reordered, a, Reordered, -1);
// CHECK-DAG: tuple argument 2: {0: double, 8[8/4]: float, every 16}
copier!(tuple, b, (f64, [f32; 2]), -1);
// CHECK-DAG: vector argument 2: {0: integer, 8: pointer*{0: float, every 4}, 16: integer}
copier!(vector, c, Vec<f32>, 8);
// CHECK-DAG: boxed argument 2: {0: pointer*{0: double, every 8}}
copier!(boxed, d, Box<f64>, 0);
// CHECK-DAG: slice argument 2: {0: pointer*{0: float, every 4}, 8: integer}
copier!(slice, e, &[f32], 0);
// CHECK-DAG: variants argument 2: {0: integer, 8: double|integer, every 16}
copier!(variants, f, Term, -1);
// CHECK-DAG: niche argument 2: {0: pointer|integer*{0: double, every 8}}
copier!(niche, g, Option<&f64>, 0);
// CHECK-DAG: object argument 2: {0: pointer*{}, 8: pointer}
copier!(object, h, Box<dyn Fn()>, 0);
// CHECK-DAG: raw argument 2: {0: pointer*{}}
copier!(raw, i, *const u8, 0);
