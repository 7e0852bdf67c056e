// RUN: smelt compile %s --pipeline 'tosa-prepare' --check-each --target mlir -o -
// An index fits in i32, and only the low bits of the sum are used.
// CHECK-LABEL: func.func @narrowed
// CHECK-NOT: i64
// CHECK: return
func.func @narrowed(%x: tensor<2x5xf32>, %table: tensor<6xf32>) -> tensor<2xf32> {
  %one = "nn.constant"() {value = dense<1> : tensor<i64>} : () -> tensor<i64>
  %best = "nn.arg_max"(%x) {axis = 1} : (tensor<2x5xf32>) -> tensor<2xi64>
  %least = "nn.max"(%best, %one) : (tensor<2xi64>, tensor<i64>) -> tensor<2xi64>
  %next = "nn.add"(%least, %one) : (tensor<2xi64>, tensor<i64>) -> tensor<2xi64>
  %y = "nn.gather"(%table, %next) {axis = 0} : (tensor<6xf32>, tensor<2xi64>) -> tensor<2xf32>
  return %y : tensor<2xf32>
}

// A product of two i32 need not fit.
// CHECK-LABEL: func.func @kept
// CHECK: "nn.mul"{{.*}} -> tensor<2xi64>
func.func @kept(%x: tensor<2xi32>, %y: tensor<2xi32>) -> tensor<2xi1> {
  %a = "nn.cast"(%x) {type = i64} : (tensor<2xi32>) -> tensor<2xi64>
  %b = "nn.cast"(%y) {type = i64} : (tensor<2xi32>) -> tensor<2xi64>
  %product = "nn.mul"(%a, %b) : (tensor<2xi64>, tensor<2xi64>) -> tensor<2xi64>
  %grows = "nn.greater"(%product, %a) : (tensor<2xi64>, tensor<2xi64>) -> tensor<2xi1>
  return %grows : tensor<2xi1>
}
