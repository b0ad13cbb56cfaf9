// Each function without arguments gives an i64, which the interpreter and mlir-runner must agree on.

memref.global "private" @counts : memref<2x3xi64> = dense<[[1, 2, 3], [4, 5, 6]]>

func.func private @mix(%sum: i64, %item: i64) -> i64 {
  %prime = arith.constant 1000003 : i64
  %scaled = arith.muli %sum, %prime : i64
  %mixed = arith.addi %scaled, %item : i64
  return %mixed : i64
}

func.func private @digest(%m: memref<?x?xi64, strided<[?, ?], offset: ?>>) -> i64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %seed = arith.constant 7 : i64
  %rows = memref.dim %m, %c0 : memref<?x?xi64, strided<[?, ?], offset: ?>>
  %columns = memref.dim %m, %c1 : memref<?x?xi64, strided<[?, ?], offset: ?>>
  %all = affine.for %i = 0 to %rows iter_args(%outer = %seed) -> (i64) {
    %row = scf.for %j = %c0 to %columns step %c1 iter_args(%inner = %outer) -> (i64) {
      %item = memref.load %m[%i, %j] : memref<?x?xi64, strided<[?, ?], offset: ?>>
      %next = func.call @mix(%inner, %item) : (i64, i64) -> i64
      scf.yield %next : i64
    }
    affine.yield %row : i64
  }
  return %all : i64
}

func.func private @digest_of_tensor(%t: tensor<?x?xi64>) -> i64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %rows = tensor.dim %t, %c0 : tensor<?x?xi64>
  %columns = tensor.dim %t, %c1 : tensor<?x?xi64>
  %copy = memref.alloc(%rows, %columns) : memref<?x?xi64>
  scf.parallel (%i, %j) = (%c0, %c0) to (%rows, %columns) step (%c1, %c1) {
    %item = tensor.extract %t[%i, %j] : tensor<?x?xi64>
    memref.store %item, %copy[%i, %j] : memref<?x?xi64>
  }
  %any = memref.cast %copy : memref<?x?xi64> to memref<?x?xi64, strided<[?, ?], offset: ?>>
  %digest = func.call @digest(%any) : (memref<?x?xi64, strided<[?, ?], offset: ?>>) -> i64
  return %digest : i64
}

func.func private @numbered() -> memref<4x6xi64> {
  %m = memref.alloc() : memref<4x6xi64>
  affine.parallel (%i, %j) = (0, 0) to (4, 6) {
    %flat = affine.linearize_index [%i, %j] by (4, 6) : index
    %item = arith.index_cast %flat : index to i64
    affine.store %item, %m[%i, %j] : memref<4x6xi64>
  }
  return %m : memref<4x6xi64>
}

func.func private @fibonacci(%n: i64) -> i64 {
  %one = arith.constant 1 : i64
  cf.switch %n : i64, [
    default: ^recurse,
    0: ^done(%n : i64),
    1: ^done(%one : i64)
  ]
^recurse:
  %self = func.constant @fibonacci : (i64) -> i64
  %previous = arith.subi %n, %one : i64
  %earlier = arith.subi %previous, %one : i64
  %a = func.call @fibonacci(%previous) : (i64) -> i64
  %b = func.call_indirect %self(%earlier) : (i64) -> i64
  %sum = arith.addi %a, %b : i64
  cf.br ^done(%sum : i64)
^done(%result: i64):
  return %result : i64
}

func.func @recursion() -> i64 {
  %n = arith.constant 12 : i64
  %f = func.call @fibonacci(%n) : (i64) -> i64
  return %f : i64
}

func.func @swapping_block_arguments() -> i64 {
  %zero = arith.constant 0 : i64
  %a0 = arith.constant 1071 : i64
  %b0 = arith.constant 462 : i64
  cf.br ^loop(%a0, %b0 : i64, i64)
^loop(%a: i64, %b: i64):
  %rest = arith.remsi %a, %b : i64
  %ends = arith.cmpi eq, %rest, %zero : i64
  cf.cond_br %ends, ^done, ^loop(%b, %rest : i64, i64)
^done:
  return %b : i64
}

func.func @collatz() -> i64 {
  %one = arith.constant 1 : i64
  %two = arith.constant 2 : i64
  %three = arith.constant 3 : i64
  %start = arith.constant 27 : i64
  %end:2 = scf.while (%n = %start, %steps = %one) : (i64, i64) -> (i64, i64) {
    %goes_on = arith.cmpi ne, %n, %one : i64
    scf.condition(%goes_on) %steps, %n : i64, i64
  } do {
  ^bb0(%steps: i64, %n: i64):
    %parity = arith.remui %n, %two : i64
    %case = arith.index_cast %parity : i64 to index
    %next = scf.index_switch %case -> i64
    case 0 {
      %half = arith.divui %n, %two : i64
      scf.yield %half : i64
    }
    default {
      %triple = scf.execute_region -> i64 {
        %product = arith.muli %n, %three : i64
        scf.yield %product : i64
      }
      %odd = arith.addi %triple, %one : i64
      scf.yield %odd : i64
    }
    %more = arith.addi %steps, %one : i64
    scf.yield %next, %more : i64, i64
  }
  return %end#0 : i64
}

func.func @unsigned_and_parallel_loops() -> i64 {
  %zero = arith.constant 0 : i64
  %from = arith.constant 100 : i8
  %to = arith.constant 200 : i8
  %by = arith.constant 7 : i8
  %mixed = scf.for unsigned %i = %from to %to step %by iter_args(%sum = %zero) -> (i64) : i8 {
    %item = arith.extsi %i : i8 to i64
    %next = func.call @mix(%sum, %item) : (i64, i64) -> i64
    scf.yield %next : i64
  }
  %c2 = arith.constant 2 : index
  %c9 = arith.constant 9 : index
  %total = scf.parallel (%i, %j) = (%c2, %c2) to (%c9, %c9) step (%c2, %c2) init (%mixed) -> (i64) {
    %product = arith.muli %i, %j : index
    %item = arith.index_cast %product : index to i64
    scf.reduce(%item : i64) {
    ^bb0(%a: i64, %b: i64):
      %sum = arith.addi %a, %b : i64
      scf.reduce.return %sum : i64
    }
  }
  return %total : i64
}

func.func @affine_arithmetic() -> i64 {
  %n = arith.constant 5 : index
  %start = affine.parallel (%i) = (max(1, symbol(%n) - 3)) to (min(9, symbol(%n) * 2)) step (3) reduce ("muli") -> (i64) {
    %item = arith.index_cast %i : index to i64
    affine.yield %item : i64
  }
  %all = affine.for %i = -7 to min affine_map<()[n] -> (n + 3, 20)>()[%n] step 2 iter_args(%sum = %start) -> (i64) {
    %value = affine.if affine_set<(i)[n] : (i mod 3 == 0, n - i >= 0)>(%i)[%n] -> (index) {
      %row, %column = affine.delinearize_index %i into (4) : index, index
      %least = affine.min affine_map<(a, b) -> (a * 9, b - 5)>(%row, %column)
      affine.yield %least : index
    } else {
      %other = affine.apply affine_map<(i)[n] -> (i floordiv 4 + (i ceildiv n) * 10 + (i mod n) * 100)>(%i)[%n]
      affine.yield %other : index
    }
    %item = arith.index_cast %value : index to i64
    %next = func.call @mix(%sum, %item) : (i64, i64) -> i64
    affine.yield %next : i64
  }
  return %all : i64
}

func.func @views_share_their_memory() -> i64 {
  %c1 = arith.constant 1 : index
  %m = func.call @numbered() : () -> memref<4x6xi64>
  %table = memref.get_global @counts : memref<2x3xi64>
  %part = memref.subview %m[1, %c1] [2, 3] [2, 2] : memref<4x6xi64> to memref<2x3xi64, strided<[12, 2], offset: ?>>
  linalg.copy ins(%table : memref<2x3xi64>) outs(%part : memref<2x3xi64, strided<[12, 2], offset: ?>>)
  %column = memref.subview %m[0, 2] [4, 1] [1, 1] : memref<4x6xi64> to memref<4xi64, strided<[6], offset: 2>>
  %base, %offset, %size, %stride = memref.extract_strided_metadata %column
      : memref<4xi64, strided<[6], offset: 2>> -> memref<i64>, index, index, index
  %item = arith.index_cast %stride : index to i64
  %old = memref.atomic_rmw addi %item, %column[%offset] : (i64, memref<4xi64, strided<[6], offset: 2>>) -> i64
  %flat = memref.collapse_shape %m [[0, 1]] : memref<4x6xi64> into memref<24xi64>
  memref.store %old, %flat[%size] : memref<24xi64>
  %window = memref.reinterpret_cast %base to offset: [1], sizes: [2, 4], strides: [3, 5]
      : memref<i64> to memref<2x4xi64, strided<[3, 5], offset: 1>>
  %picked = affine.load %window[1, 2] : memref<2x4xi64, strided<[3, 5], offset: 1>>
  affine.store %picked, %flat[23] : memref<24xi64>
  %split = memref.expand_shape %flat [[0, 1]] output_shape [8, 3] : memref<24xi64> into memref<8x3xi64>
  %turned = memref.transpose %split (i, j) -> (j, i) : memref<8x3xi64> to memref<3x8xi64, strided<[1, 3]>>
  %any = memref.cast %turned : memref<3x8xi64, strided<[1, 3]>> to memref<?x?xi64, strided<[?, ?], offset: ?>>
  %digest = func.call @digest(%any) : (memref<?x?xi64, strided<[?, ?], offset: ?>>) -> i64
  return %digest : i64
}

func.func @bytes_as_other_elements() -> i64 {
  %c0 = arith.constant 0 : index
  %c8 = arith.constant 8 : index
  %bytes = memref.alloca() : memref<16xi8>
  affine.for %i = 0 to 16 {
    %byte = arith.index_cast %i : index to i8
    affine.store %byte, %bytes[%i] : memref<16xi8>
  }
  %words = memref.view %bytes[%c8][] : memref<16xi8> to memref<1xi64>
  %word = memref.load %words[%c0] : memref<1xi64>
  return %word : i64
}

func.func @tensors_are_values() -> i64 {
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %odd = arith.constant -5 : i64
  %grid = tensor.generate %c3 {
  ^bb0(%i: index, %j: index):
    %flat = affine.apply affine_map<(i, j) -> (i * 10 + j)>(%i, %j)
    %item = arith.index_cast %flat : index to i64
    tensor.yield %item : i64
  } : tensor<?x4xi64>
  %padded = tensor.pad %grid low[1, %c1] high[2, 1] {
  ^bb0(%i: index, %j: index):
    %flat = affine.apply affine_map<(i, j) -> (i * -100 - j)>(%i, %j)
    %item = arith.index_cast %flat : index to i64
    tensor.yield %item : i64
  } : tensor<?x4xi64> to tensor<?x?xi64>
  %row = tensor.extract_slice %padded[2, 1] [1, 2] [1, 3] : tensor<?x?xi64> to tensor<2xi64>
  %changed = tensor.insert %odd into %row[%c1] : tensor<2xi64>
  %pasted = tensor.insert_slice %changed into %padded[0, %c3] [2, 1] [4, 1] : tensor<2xi64> into tensor<?x?xi64>
  %spread = scf.forall (%i) = (1) to (6) step (2) shared_outs(%out = %pasted) -> (tensor<?x?xi64>) {
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %row into %out[%i, 0] [1, 2] [1, 1] : tensor<2xi64> into tensor<?x?xi64>
    }
  }
  %both = tensor.concat dim(0) %spread, %padded : (tensor<?x?xi64>, tensor<?x?xi64>) -> tensor<?x?xi64>
  %digest = func.call @digest_of_tensor(%both) : (tensor<?x?xi64>) -> i64
  return %digest : i64
}
