// Euclid's algorithm.
func.func @gcd(%first: i64, %second: i64) -> i64 {
  %zero = arith.constant 0 : i64
  cf.br ^test(%first, %second : i64, i64)
^test(%a: i64, %b: i64):
  %is_done = arith.cmpi eq, %b, %zero : i64
  cf.cond_br %is_done, ^done, ^step
^step:
  %rest = arith.remui %a, %b : i64
  cf.br ^test(%b, %rest : i64, i64)
^done:
  return %a : i64
}
