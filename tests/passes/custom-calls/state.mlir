// RUN: smelt compile %s -o -
// A call whose computation writes a variable is neither merged nor dropped.
// CHECK-COUNT-2: "nn.custom_call"() {computations = [@reset], has_side_effect = true
"nn.global"() {sym_name = "count", value = dense<0> : tensor<i32>} : () -> ()
func.func @main() -> tensor<i32> {
  "nn.custom_call"() {target = "my.repeat", computations = [@reset]} : () -> ()
  "nn.custom_call"() {target = "my.repeat", computations = [@reset]} : () -> ()
  %y = "nn.load"() {global = @count} : () -> tensor<i32>
  return %y : tensor<i32>
}
func.func private @reset(%x: tensor<i32>) {
  "nn.store"(%x) {global = @count} : (tensor<i32>) -> ()
  return
}
