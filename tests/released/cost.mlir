cost.work @relu [compare = 64] reads 64 writes 64 {count = 2, bytes = 512}
cost.uncounted "my.sort" because "no cost is known for it" {count = 3}
cost.assumed "'scf.while' is counted as one trip"
cost.report on @tiny takes 16416.0 pJ in 32 cycles {
  cost.layer @relu takes 8208.0 pJ in 16.0 cycles attributes {count = 2} {
    cost.level @DRAM takes 8192.0 pJ reads 64 writes 64
    cost.level @MAC takes 16.0 pJ
  }
}
