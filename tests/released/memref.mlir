memref.global "private" constant @table : memref<2x2xf32> = dense<[[1.0, 2.0], [3.0, 4.0]]> {alignment = 64 : i64}
memref.global @scratch : memref<4xi32> = uninitialized
memref.global "private" @elsewhere : memref<i1>

func.func @storage(%n: index) {
  %heap = memref.alloc(%n) {alignment = 16 : i64} : memref<?xf32>
  %stack = memref.alloca()[%n] : memref<4xf32, strided<[2], offset: ?>>
  %larger = memref.realloc %heap(%n) : memref<?xf32> to memref<?xf32>
  memref.dealloc %larger : memref<?xf32>
  %size = memref.alloca_scope -> (index) {
    memref.alloca_scope.return %n : index
  }
  return
}

func.func @globals() {
  %table = memref.get_global @table : memref<2x2xf32>
  return
}

func.func @accesses(%m: memref<4x?xf32>, %any: memref<*xf32>, %i: index) {
  %x = memref.load %m[%i, %i] {nontemporal = true} : memref<4x?xf32>
  memref.store %x, %m[%i, %i] : memref<4x?xf32>
  %old = memref.atomic_rmw maximumf %x, %m[%i, %i] : (f32, memref<4x?xf32>) -> f32
  %older = memref.generic_atomic_rmw %m[%i, %i] : memref<4x?xf32> {
  ^bb0(%now: f32):
    memref.atomic_yield %now : f32
  }
  memref.copy %m, %any : memref<4x?xf32> to memref<*xf32>
  %size = memref.dim %m, %i : memref<4x?xf32>
  %rank = memref.rank %any : memref<*xf32>
  memref.prefetch %m[%i, %i], read, locality<0>, instr : memref<4x?xf32>
  return
}

func.func @transfers(%far: memref<8xf32>, %near: memref<8xf32, 1>, %tag: memref<i32>, %i: index) {
  memref.dma_start %far[%i], %near[%i], %i, %tag[], %i, %i : memref<8xf32>, memref<8xf32, 1>, memref<i32>
  memref.dma_wait %tag[], %i : memref<i32>
  return
}

func.func @casts(%m: memref<4x8xf32>) {
  %loose = memref.cast %m : memref<4x8xf32> to memref<?x8xf32, strided<[8, 1], offset: ?>>
  %moved = memref.memory_space_cast %m : memref<4x8xf32> to memref<4x8xf32, 3>
  %aligned = memref.assume_alignment %m, 64 : memref<4x8xf32>
  %a, %b = memref.distinct_objects %m, %moved : memref<4x8xf32>, memref<4x8xf32, 3>
  return
}

func.func @slices(%m: memref<4x8xf32>, %i: index) {
  %part = memref.subview %m[1, 2] [2, 3] [1, 2] : memref<4x8xf32> to memref<2x3xf32, strided<[8, 2], offset: 10>>
  %row = memref.subview %m[%i, 0] [1, %i] [1, 1] : memref<4x8xf32> to memref<?xf32, strided<[1], offset: ?>>
  %raw = memref.reinterpret_cast %m to offset: [2], sizes: [%i, 3], strides: [4, 1] : memref<4x8xf32> to memref<?x3xf32, strided<[4, 1], offset: 2>>
  return
}

func.func @regrouped(%m: memref<4x?xf32>, %s: memref<2x3x4xf32, strided<[48, 8, 2], offset: 1>>, %n: index) {
  %split = memref.expand_shape %m [[0, 1], [2]] output_shape [2, 2, %n] : memref<4x?xf32> into memref<2x2x?xf32>
  %merged = memref.collapse_shape %s [[0], [1, 2]] : memref<2x3x4xf32, strided<[48, 8, 2], offset: 1>> into memref<2x12xf32, strided<[48, 2], offset: 1>>
  %turned = memref.transpose %m (i, j) -> (j, i) : memref<4x?xf32> to memref<?x4xf32, strided<[1, ?]>>
  return
}

func.func @reshaped(%m: memref<4x8xf32>, %shape: memref<1xindex>, %bytes: memref<64xi8>, %n: index) {
  %flat = memref.reshape %m(%shape) : (memref<4x8xf32>, memref<1xindex>) -> memref<32xf32>
  %floats = memref.view %bytes[%n][%n] : memref<64xi8> to memref<?x2xf32>
  %base, %offset, %size, %stride = memref.extract_strided_metadata %flat : memref<32xf32> -> memref<f32>, index, index, index
  %address = memref.extract_aligned_pointer_as_index %m : memref<4x8xf32> -> index
  return
}
