// A store that the caller does not need goes, unless the function reads it back.
// RUN: ad-opt %s -ad-drop-unneeded | FileCheck %s

// CHECK-LABEL: @unread
// CHECK-NEXT: return
func.func @unread(%x: f64, %p: !llvm.ptr) {
  llvm.store %x, %p {ad.space = 1, ad.unneeded} : f64, !llvm.ptr
  return
}

// CHECK-LABEL: @read
// CHECK-NEXT: llvm.store
func.func @read(%x: f64, %p: !llvm.ptr) -> f64 {
  llvm.store %x, %p {ad.space = 1, ad.unneeded} : f64, !llvm.ptr
  %y = llvm.load %p {ad.space = 1} : !llvm.ptr -> f64
  return %y : f64
}
