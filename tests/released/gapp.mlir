func.func @main(%v: !ga.mv<"2d", [e1, e2], f32>, %s: f32) -> (!ga.mv<"2d", [1, e2^e1], f32>, f32) {
  %in = gapp.assign_inputs_vector [%v, %s]
  %m = gapp.reset_mv : !gapp.mv<4 x f32>
  gapp.assign_mv %m[1, 2] = [2.0, -1.5]
  gapp.set_mv %m[0, 3] = %in[-0, 2]
  %a = gapp.set_vector [%in[0, -1], 2.0]
  %b = gapp.set_vector [%m[-0], %m[1, 2]]
  %ones = gapp.set_vector [1.0, 1.0, 1.0] : !gapp.vector<3 x f32>
  %t = gapp.reset_mv : !gapp.mv<1 x f32>
  gapp.dot_vectors %t[-0] = <%a, %b, %ones>
  gapp.calculate_mv %t = abs(%t)
  gapp.calculate_mv_coeff %m[3] = division(%t, %m)
  %result = gapp.read %m : !ga.mv<"2d", [1, e2^e1], f32>
  %number = gapp.read %t : f32
  return %result, %number : !ga.mv<"2d", [1, e2^e1], f32>, f32
}
