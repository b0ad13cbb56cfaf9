!rotor = !ga.mv<"3d", [1, e2^e3, e3^e1, e1^e2], f64>
!vector = !ga.mv<"3d", [grade 1], f64>
!scalar = !ga.mv<"3d", [1], f64>
!pair = !ga.mv<"gram(n, m; 0 -1; -1 0)", [all], f32>

func.func @products(%r: !rotor, %v: !vector, %angle: f64) -> (!vector, f64) {
  %half = ga.constant [0.5] : !scalar
  %unit = ga.assume_unit %r
  %turned = ga.sandwich %unit, %v
  %sum = ga.add %turned, %v : !ga.mv<"3d", [odd], f64>
  %difference = ga.sub %sum, %v
  %product = ga.gp %difference, %r
  %outer = ga.outer %v, %product
  %inner = ga.inner %v, %outer
  %left = ga.lcontract %v, %r
  %right = ga.rcontract %r, %v
  %dot = ga.scalar_product %left, %right
  %bracket = ga.commutator %r, %v
  %join = ga.regressive %r, %outer
  %part = ga.coefficient %join, %r
  %negated = ga.neg %bracket
  %reversed = ga.reverse %negated
  %involuted = ga.involute %reversed
  %conjugated = ga.conjugate %involuted
  %plane = ga.dual %v
  %normal = ga.undual %plane
  %inverse = ga.inverse %r
  %quotient = ga.div %v, %inverse
  %length = ga.norm %v
  %direction = ga.normalize %v
  %exp = ga.exp %plane
  %log = ga.log %exp
  %root = ga.sqrt %exp
  %t = ga.cast %angle to !scalar
  %sin = ga.sin %t
  %cos = ga.cos %sin
  %tan = ga.tan %cos
  %asin = ga.asin %tan
  %acos = ga.acos %asin
  %atan = ga.atan %acos
  %ceil = ga.ceil %atan
  %floor = ga.floor %ceil
  %fact = ga.fact %floor
  %atan2 = ga.atan2 %fact, %half
  %number = ga.cast %atan2 to f64
  %result = ga.grade %quotient, 1
  return %result, %number : !vector, f64
}

func.func @other_algebras(%p: !pair, %q: !ga.mv<"Cl(2,1,1)", [even], f32>) -> !ga.mv<"cga", [], f32> {
  %zero = ga.constant [] : !ga.mv<"cga", [], f32>
  return %zero : !ga.mv<"cga", [], f32>
}
