#tile = affine_map<(i, j)[n] -> (i floordiv 8, j + n) size (4, min(n, 64))>

func.func private @load(memref<32x?xf32, #tile>, tensor<*xf32>) -> vector<4xf32>

func.func @jumps(%n: index) -> i1 {
  %done = "demo.probe"(%n) {limit = 3, order = #tile} : (index) -> i1
  cf.br ^exit
^exit:
  return %done : i1
}

func.func @loops(%n: index) {
  affine.for %i = 0 to %n {
    affine.if affine_set<(i) : (i - 2 >= 0)>(%i) {
      "demo.late"() : () -> ()
    } else {
      "demo.early"() : () -> ()
    }
  }
  return
}
