// RUN: not smelt compile %s --target tosa -o %t.mlir
// The ops that merely inherit unknown sizes are not named.
// CHECK: 3 ops cannot be converted to TOSA: nn.non_zero, nn.bitcast, nn.cast
// CHECK-NEXT: nn.non_zero (1: 'where'): the sizes of its result depend on the data
// CHECK-NEXT: nn.bitcast (1: 'bits'): TOSA has no such op
// CHECK-NEXT: nn.cast (1: 'wide'): TOSA has no float64
func.func @main(%x: tensor<3xf32>) -> (tensor<?x1xi64>, tensor<3xi32>, tensor<3xf64>) {
  %0 = "nn.non_zero"(%x) : (tensor<3xf32>) -> tensor<?x1xi64> loc("where")
  %1 = "nn.add"(%0, %0) : (tensor<?x1xi64>, tensor<?x1xi64>) -> tensor<?x1xi64> loc("twice")
  %2 = "nn.bitcast"(%x) {type = i32} : (tensor<3xf32>) -> tensor<3xi32> loc("bits")
  %3 = "nn.cast"(%x) {type = f64} : (tensor<3xf32>) -> tensor<3xf64> loc("wide")
  return %1, %2, %3 : tensor<?x1xi64>, tensor<3xi32>, tensor<3xf64>
}
