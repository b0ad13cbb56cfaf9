func.func @branches(%b: i1, %k: i32, %x: f32) -> f32 {
  cf.assert %b, "must hold" {my.tag}
  cf.cond_br %b weights([60, 40]), ^left(%k, %x : i32, f32), ^right
^left(%a: i32, %y: f32):
  cf.br ^done(%y : f32)
^right:
  cf.cond_br %b, ^right, ^done(%x : f32)
^done(%result: f32):
  return %result : f32
}

func.func @cases(%k: i8, %x: f32) {
  cf.switch %k : i8, [
    default: ^one(%x : f32),
    -3: ^none,
    42: ^one(%x : f32)
  ] {my.tag}
^one(%y: f32):
  cf.switch %k : i8, [
    default: ^none
  ]
^none:
  return
}
