// RUN: not smelt compile %s --pipeline inline -o -

// CHECK: cannot be inlined: 'ping' is recursive
func.func @main(%x: tensor<f32>) -> tensor<f32> {
  %y = "nn.call"(%x) {callee = @ping} : (tensor<f32>) -> tensor<f32>
  return %y : tensor<f32>
}

func.func private @ping(%x: tensor<f32>) -> tensor<f32> {
  %y = "nn.call"(%x) {callee = @pong} : (tensor<f32>) -> tensor<f32>
  return %y : tensor<f32>
}

func.func private @pong(%x: tensor<f32>) -> tensor<f32> {
  %y = "nn.call"(%x) {callee = @ping} : (tensor<f32>) -> tensor<f32>
  return %y : tensor<f32>
}
