#tile = affine_map<(d0)[s0] -> (d0 + 8, s0)>
#inside = affine_set<(d0)[s0] : (d0 - 1 >= 0, s0 - d0 == 0)>

func.func @loops(%n: index, %x: f32) {
  affine.for %i = -2 to %n step 8 {
    %sum = affine.for %j = max #tile(%i)[%n] to min #tile(%i)[%n] iter_args(%a = %x) -> (f32) {
      affine.yield %a : f32
    } {my.unroll}
    affine.for %j = affine_map<(d0) -> (d0)>(%i) to 10 {
    }
  }
  return
}

func.func @branches(%n: index, %x: f32) {
  affine.if #inside(%n)[%n] {
  }
  %y = affine.if #inside(%n)[%n] -> (f32) {
    affine.yield %x : f32
  } else {
    affine.yield %x : f32
  } {my.tag}
  return
}

func.func @indices(%i: index, %n: index) {
  %a = affine.apply affine_map<(d0)[s0] -> (d0 floordiv 2 + s0 mod 3)>(%i)[%n]
  %b = affine.min #tile(%i)[%n] {my.tag}
  %c = affine.max affine_map<() -> (1, 2)>()
  %row, %column = affine.delinearize_index %i into (4, %n) : index, index
  %flat = affine.linearize_index disjoint [%row, %column] by (%n) : index
  return
}

func.func @accesses(%m: memref<8x8xf32>, %one: memref<f32>, %n: index) {
  affine.for %i = 0 to 8 {
    %x = affine.load %m[%i + 1, %i * 2 - symbol(%n)] {my.tag} : memref<8x8xf32>
    affine.store %x, %one[] : memref<f32>
    %v = affine.vector_load %m[%i, 0] : memref<8x8xf32>, vector<4xf32>
    affine.vector_store %v, %m[%i ceildiv 2, 4] : memref<8x8xf32>, vector<4xf32>
    affine.prefetch %m[%i, %n], write, locality<3>, data : memref<8x8xf32>
  }
  return
}

func.func @transfers(%m: memref<8x8xf32>, %near: memref<8xf32, 1>, %tag: memref<1xi32>, %n: index) {
  affine.dma_start %m[%n, 0], %near[0], %tag[0], %n : memref<8x8xf32>, memref<8xf32, 1>, memref<1xi32>
  affine.dma_start %m[%n, 0], %near[0], %tag[0], %n, %n, %n : memref<8x8xf32>, memref<8xf32, 1>, memref<1xi32>
  affine.dma_wait %tag[0], %n : memref<1xi32>
  return
}

func.func @parallel(%n: index, %x: f32, %k: i32) {
  affine.parallel (%i) = (0) to (symbol(%n)) {
    %sum, %product = affine.parallel (%j, %l) = (max(0, %i), 1) to (4, min(%i + 4, symbol(%n))) step (1, 2) reduce ("addf", "muli") -> (f32, i32) {
      affine.yield %x, %k : f32, i32
    }
  }
  return
}
