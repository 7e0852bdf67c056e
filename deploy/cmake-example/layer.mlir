// y = relu(x * [2, -1, 0.5] + 1)
func.func @main(%x: tensor<3xf32> {smelt.name = "x"}) -> (tensor<3xf32> {smelt.name = "y"}) {
  %weights = "nn.constant"() {value = dense<[2.0, -1.0, 0.5]> : tensor<3xf32>} : () -> tensor<3xf32>
  %one = "nn.constant"() {value = dense<1.0> : tensor<f32>} : () -> tensor<f32>
  %scaled = "nn.mul"(%x, %weights) : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32>
  %shifted = "nn.add"(%scaled, %one) : (tensor<3xf32>, tensor<f32>) -> tensor<3xf32>
  %y = "nn.relu"(%shifted) : (tensor<3xf32>) -> tensor<3xf32>
  return %y : tensor<3xf32>
}
