// RUN: not smelt compile %s -o -
// CHECK: 'nn.custom_call' names @again, which leads back to this call
func.func @main(%x: tensor<f32>) -> tensor<f32> {
  %y = "nn.custom_call"(%x) {target = "my.apply", computations = [@again]} : (tensor<f32>) -> tensor<f32>
  return %y : tensor<f32>
}
func.func private @again(%x: tensor<f32>) -> tensor<f32> {
  %y = "nn.custom_call"(%x) {target = "my.apply", computations = [@again]} : (tensor<f32>) -> tensor<f32>
  return %y : tensor<f32>
}
