// The pose at time t of the screw motion that leads from one motor to another.
!motor = !ga.mv<"3dpga", [even], f32>

func.func @main(%from: !motor, %to: !motor, %t: f32) -> !motor {
  %start = ga.assume_unit %from
  %end = ga.assume_unit %to
  %whole = ga.div %end, %start
  %screw = ga.log %whole
  %time = ga.cast %t to !ga.mv<"3dpga", [1], f32>
  %part = ga.gp %time, %screw
  %step = ga.exp %part
  %pose = ga.gp %step, %start
  return %pose : !motor
}
