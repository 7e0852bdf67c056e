// RUN: smelt compile %s --pipeline canonicalize --check-each -o -
// Bounds that meet leave one value, and others stay.
// CHECK-DAG: %[[SIX:.*]] = "nn.constant"() {value = dense<6>
// CHECK-DAG: %[[OPEN:.*]] = "nn.min"
// CHECK: return %[[SIX]], %[[OPEN]]
func.func @main(%x: tensor<i32>) -> (tensor<i32>, tensor<i32>) {
  %six = "nn.constant"() {value = dense<6> : tensor<i32>} : () -> tensor<i32>
  %nine = "nn.constant"() {value = dense<9> : tensor<i32>} : () -> tensor<i32>
  %raised = "nn.max"(%x, %six) : (tensor<i32>, tensor<i32>) -> tensor<i32>
  %closed = "nn.min"(%raised, %six) : (tensor<i32>, tensor<i32>) -> tensor<i32>
  %open = "nn.min"(%raised, %nine) : (tensor<i32>, tensor<i32>) -> tensor<i32>
  return %closed, %open : tensor<i32>, tensor<i32>
}
