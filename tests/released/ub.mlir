func.func @undefined() {
  %scalar = ub.poison : i32
  %vector = ub.poison {my.note} <#ub.poison> : vector<4xf32>
  ub.unreachable
}
