// Moves points by a motor, in 21 multiplies and 18 adds each:
//   stair opt examples/ga/move.mlir -p ga-to-gapp,gapp-to-arith
//   stair cost examples/ga/move.mlir --arch eyeriss --sizes batch=1000000
!motor = !ga.mv<"3dpga", [even], f32>
!xyz = !ga.mv<"3dpga", [e0^e3^e2, e0^e1^e3, e0^e2^e1], f32>

func.func @main(%motor: !motor, %xyz: !xyz) -> !xyz {
  %origin = ga.constant [1.0] : !ga.mv<"3dpga", [e1^e2^e3], f32>
  %point = ga.add %xyz, %origin
  %unit = ga.assume_unit %motor
  %moved = ga.sandwich %unit, %point
  %result = ga.cast %moved to !xyz
  return %result : !xyz
}
