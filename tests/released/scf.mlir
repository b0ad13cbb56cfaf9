func.func @loops(%n: index, %x: f32, %k: i32) -> f32 {
  scf.for %i = %n to %n step %n {
  }
  %sum, %count = scf.for unsigned %i = %k to %k step %k iter_args(%a = %x, %b = %k) -> (f32, i32) : i32 {
    scf.yield %a, %i : f32, i32
  } {my.unroll = 2 : i64}
  return %sum : f32
}

func.func @branches(%b: i1, %x: f32, %n: index) {
  scf.if %b {
  }
  %pair:2 = scf.if %b -> (f32, i1) {
    scf.yield %x, %b : f32, i1
  } else {
    scf.yield %x, %b : f32, i1
  } {my.likely}
  %picked = scf.index_switch %n {my.dense} -> f32
  case -1 {
    scf.yield %x : f32
  }
  case 7 {
    scf.yield %pair#0 : f32
  }
  default {
    scf.yield %x : f32
  }
  %once = scf.execute_region -> f32 no_inline {
    cf.br ^end
  ^end:
    scf.yield %x : f32
  }
  return
}

func.func @until(%b: i1, %x: f32) {
  %flag = scf.while (%a = %x) : (f32) -> i1 {
    scf.condition(%b) %b : i1
  } do {
  ^bb0(%passed: i1):
    scf.yield %x : f32
  } attributes {my.tag}
  scf.while : () -> () {
    scf.condition(%b)
  } do {
    scf.yield
  }
  return
}

func.func @parallel(%n: index, %x: f32) {
  scf.parallel (%i) = (%n) to (%n) step (%n) {
  }
  %both:2 = scf.parallel (%i, %j) = (%n, %n) to (%n, %n) step (%n, %n) init (%x, %n) -> (f32, index) {
    scf.reduce(%x, %i : f32, index) {
    ^bb0(%l: f32, %r: f32):
      scf.reduce.return %l : f32
    }, {
    ^bb0(%l: index, %r: index):
      scf.reduce.return %r : index
    }
  }
  return
}

func.func @forall(%n: index, %whole: tensor<8xf32>, %part: tensor<2xf32>) {
  scf.forall (%i, %j) = (0, %n) to (%n, 8) step (2, %n) {
    scf.forall.in_parallel {
    }
  }
  %filled = scf.forall (%i) in (4) shared_outs(%out = %whole) -> (tensor<8xf32>) {
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %part into %out[%i] [2] [4] : tensor<2xf32> into tensor<8xf32>
    }
  }
  return
}
