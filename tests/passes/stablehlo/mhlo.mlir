// RUN: smelt compile %s --pipeline '' -o -
// MHLO becomes StableHLO, with its lists as arrays, its aliases resolved and its names taken from locations.
// CHECK: "stablehlo.transpose"(%arg0) {permutation = array<i64: 1, 0>} {{.*}} loc("layer/flip")
// CHECK: "stablehlo.compare"{{.*}}#stablehlo<comparison_direction GT>} {{.*}} loc("layer/test")
// CHECK: "chlo.erf"
#order = dense<[1, 0]> : tensor<2xi64>
func.func @main(%x: tensor<2x3xf32>) -> (tensor<3x2xi1>, tensor<3x2xf32>) {
  %0 = "mhlo.transpose"(%x) {permutation = #order} : (tensor<2x3xf32>) -> tensor<3x2xf32> loc(#loc2)
  %1 = "mhlo.compare"(%0, %0) {comparison_direction = #mhlo<comparison_direction GT>}
      : (tensor<3x2xf32>, tensor<3x2xf32>) -> tensor<3x2xi1> loc(fused["Greater:", "layer/test"])
  %2 = mhlo.erf %0 : tensor<3x2xf32>
  return %1, %2 : tensor<3x2xi1>, tensor<3x2xf32>
}
#loc1 = loc("model.py":3:4 to :9)
#loc2 = loc("layer/flip"(#loc1))
