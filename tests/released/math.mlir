// Mathematical functions.
func.func @functions(%x: f32, %n: i32) -> (f32, i1) {
  %grown = math.exp %x fastmath<fast> : f32
  %sin, %cos = math.sincos %grown : f32
  %angle = math.atan2 %sin, %cos : f32
  %bits = math.ctpop %n : i32
  %power = math.fpowi %angle, %bits : f32, i32
  %fused = math.fma %power, %x, %x : f32
  %within = math.clampf %fused to [%sin, %cos] : f32
  %broken = math.isnan %within : f32
  return %within, %broken : f32, i1
}
