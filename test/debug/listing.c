// RUN: rm -rf %t && mkdir -p %t/lists && cd %t
// RUN: ad-cc -g %s -lm --ad-listing=lists/both.mlir -o program && ad-opt lists/both.mlir -o /dev/null
// RUN: %gdb STEP %t/program lists/both.mlir | FileCheck %s
// RUN: ad-cc -O2 -g %s -lm --ad-listing=fast.mlir -o fast
// RUN: %gdb FAST %t/fast fast.mlir | FileCheck %s --check-prefix=FAST
//
// A module that came as MLIR has a listing too, or else the positions that it holds.
// RUN: %import %s | ad-translate --import-llvm --mlir-print-debuginfo -o model.mlir
// RUN: ad-translate --mlir-to-llvmir -g --ad-listing=listed.mlir model.mlir -o listed.ll
// RUN: ad-cc -g listed.ll -lm -o listed && llvm-dwarfdump --verify --quiet listed
// RUN: %gdb MLIR %t/listed listed.mlir | FileCheck %s --check-prefix=MLIR
// RUN: ad-translate --mlir-to-llvmir -g model.mlir -o own.ll && ad-cc -g own.ll -lm -o own
// RUN: %gdb OWN %t/own | FileCheck %s --check-prefix=OWN
// RUN: ad-opt model.mlir -ad-raise -o raised.mlir && ad-translate --mlir-to-llvmir -g raised.mlir \
// RUN:   | FileCheck %s --check-prefix=RAISED
// RAISED: DIFile(filename: "raised.mlir"
//
// RUN: not ad-cc -g %s -lm --ad-listing=absent/l.mlir -o none 2>&1 | FileCheck %s --check-prefix=WRITE
// RUN: not ad-cc -g %s -lm --ad-listing=lists -o none 2>&1 | FileCheck %s --check-prefix=WRITE
// RUN: not ad-translate --mlir-to-llvmir -g --ad-listing=lists model.mlir -o none 2>&1 \
// RUN:   | FileCheck %s --check-prefix=WRITE
// WRITE: error: cannot write '{{.*}}': {{No such file|Is a directory}}
// RUN: not ad-cc %s -lm --ad-listing=l.mlir -o none 2>&1 | grep 'needs -g'
// RUN: not ad-cc -g %s -lm --ad-listing= -o none 2>&1 | grep 'should be --ad-listing=FILE'
// RUN: not ad-translate --mlir-to-llvmir -g --ad-listing=./model.mlir model.mlir -o none 2>&1 \
// RUN:   | grep "would overwrite 'model.mlir'"
// RUN: test ! -e none && test ! -e l.mlir
#include <adlir.h>
#include <math.h>

double wave(const double *x, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++) {
    double y = sin(x[i]); // @sine
    sum += 3 * y;
  }
  return sum;
}

double growth(const double *x) {
  double e = exp(x[0]);
  return e * x[1];
}

int main(int argc, char **argv __attribute__((unused))) {
  double x[] = {0, 0.5}, along[] = {2, 0}, out[2];
  ad_gradient(wave(ad_input(x, 2), 1 + argc), out);
  ad_jvp(growth(ad_input(x, 2)), along, out);
}

// STEP> break @{%y = math.sin}; run; continue; next; print y; print x[1]; print n; backtrace
// CHECK:      %y = math.sin %v{{[0-9]+}} {{.*}}: f64 // listing.c:34:16
// CHECK:      = 0.4794255
// CHECK-NEXT: = 0.5
// CHECK-NEXT: = 2
// CHECK-NEXT: #0 wave_gradient (x=0x{{.*}}, d_x=0x{{.*}}) at {{.*}}/lists/both.mlir:
// STEP> break @{%d_y.* = ad.scale}; continue; next; print d_y
// CHECK:      ad.scale {{.*}}, reverse
// CHECK:      = 3
// STEP> delete; break @{%d_e = ad.scale}; continue; next; print d_e; print e; frame
// CHECK:      = 2
// CHECK-NEXT: = 1
// CHECK-NEXT: #0 growth_tangent

// FAST> break @{%y = math.sin}; run; backtrace
// FAST: #0 {{.*}}wave_gradient {{.*}}fast.mlir:

// MLIR> break @{math.exp}; run; print arg0[1]; info args; whatis arg0; next; next; info locals
// MLIR:      growth_tangent (arg0=0x{{.*}}listed.mlir:
// MLIR:      = 0.5
// MLIR:      type = double *
// MLIR:      v{{[0-9]+}} = 2{{$}}

// OWN> break @sine if ad_sweep == ad_reverse; run; backtrace
// OWN: #0 wave_gradient (arg0=0x{{.*}}listing.c:34
