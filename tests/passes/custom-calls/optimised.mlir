// RUN: smelt compile %s -o -
// Equal pure calls merge and an unused one goes; those with side effects stay, in order.
// CHECK-LABEL: func.func @main
// CHECK-NEXT: %[[A:.*]] = "nn.custom_call"(%arg0) {computations = [@scale], target = "my.map"}
// CHECK-NEXT: "nn.custom_call"(%arg0) {has_side_effect = true, target = "my.log"}
// CHECK-NEXT: "nn.custom_call"(%arg0) {has_side_effect = true, target = "my.log"}
// CHECK-NEXT: "nn.custom_call"(%[[A]], %[[A]]) {computations = [@scale, @scale], config = "twice", target = "my.zip"}
// CHECK-NEXT: return
// The shared computation is folded, and is there once.
// CHECK: func.func private @scale
// CHECK-NEXT: dense<5.0
// CHECK-NEXT: nn.mul
// CHECK-NEXT: return
// CHECK-NOT: func.func
func.func @main(%x: tensor<4xf32>) -> tensor<2xi32> {
  %a = "nn.custom_call"(%x) {target = "my.map", computations = [@scale]} : (tensor<4xf32>) -> tensor<4xf32>
  %b = "nn.custom_call"(%x) {target = "my.map", computations = [@scale]} : (tensor<4xf32>) -> tensor<4xf32>
  %unused = "nn.custom_call"(%x) {target = "my.unused"} : (tensor<4xf32>) -> tensor<4xf32>
  %c = "nn.custom_call"(%x) {target = "my.log", has_side_effect = true} : (tensor<4xf32>) -> tensor<f32>
  %d = "nn.custom_call"(%x) {target = "my.log", has_side_effect = true} : (tensor<4xf32>) -> tensor<f32>
  %y = "nn.custom_call"(%a, %b) {target = "my.zip", config = "twice", computations = [@scale, @scale]}
      : (tensor<4xf32>, tensor<4xf32>) -> tensor<2xi32>
  return %y : tensor<2xi32>
}
func.func private @scale(%x: tensor<f32>) -> tensor<f32> {
  %two = "nn.constant"() {value = dense<2.0> : tensor<f32>} : () -> tensor<f32>
  %three = "nn.constant"() {value = dense<3.0> : tensor<f32>} : () -> tensor<f32>
  %five = "nn.add"(%two, %three) : (tensor<f32>, tensor<f32>) -> tensor<f32>
  %y = "nn.mul"(%x, %five) : (tensor<f32>, tensor<f32>) -> tensor<f32>
  return %y : tensor<f32>
}
func.func private @unreached(%x: tensor<f32>) -> tensor<f32> {
  return %x : tensor<f32>
}
