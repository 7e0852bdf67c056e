// RUN: not smelt compile %s --target c -o -
// CHECK: 1 op cannot be converted to C: nn.non_zero
// CHECK-NEXT: 'where'{{.*}}depends on data
func.func @main(%x: tensor<4xf32>) -> tensor<?x1xi64> {
  %a = "nn.non_zero"(%x) : (tensor<4xf32>) -> tensor<?x1xi64> loc("where")
  %b = "nn.neg"(%a) : (tensor<?x1xi64>) -> tensor<?x1xi64>
  return %b : tensor<?x1xi64>
}
