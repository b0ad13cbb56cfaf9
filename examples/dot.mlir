// The dot product of two vectors, scaled.
func.func @main(%a: memref<?xf32>, %b: memref<?xf32>, %scale: f32) -> f32 {
  %first = arith.constant 0 : index
  %one = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %length = memref.dim %a, %first : memref<?xf32>

  %total = scf.for %i = %first to %length step %one iter_args(%sum = %zero) -> (f32) {
    %x = memref.load %a[%i] : memref<?xf32>
    %y = memref.load %b[%i] : memref<?xf32>
    %product = arith.mulf %x, %y : f32
    %next = arith.addf %sum, %product : f32
    scf.yield %next : f32
  }

  // Scaling once is cheaper than scaling each term.
  %result = arith.mulf %total, %scale : f32
  return %result : f32
}
