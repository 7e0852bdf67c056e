// A little of much, for tests that vary what comes beside a model.
func.func @main(%x: tensor<1x4x4x4xf32>) -> tensor<1x16xf32> {
  %filter = "nn.constant"() {value = dense<0.25> : tensor<4x3x3x4xf32>} : () -> tensor<4x3x3x4xf32>
  %bias = "nn.constant"() {value = dense<[1.0, -2.0, 3.0, 0.5]> : tensor<4xf32>} : () -> tensor<4xf32>
  %sizes = "nn.constant"() {value = dense<[1, 16]> : tensor<2xi32>} : () -> tensor<2xi32>
  %conv = "nn.conv"(%x, %filter, %bias) {padding = "same"}
      : (tensor<1x4x4x4xf32>, tensor<4x3x3x4xf32>, tensor<4xf32>) -> tensor<1x4x4x4xf32>
  %relu = "nn.relu"(%conv) : (tensor<1x4x4x4xf32>) -> tensor<1x4x4x4xf32>
  %sum = "nn.add"(%relu, %x) : (tensor<1x4x4x4xf32>, tensor<1x4x4x4xf32>) -> tensor<1x4x4x4xf32>
  %pool = "nn.max_pool"(%sum) {window = [2, 2], strides = [2, 2]} : (tensor<1x4x4x4xf32>) -> tensor<1x2x2x4xf32>
  %scaled = "nn.mul"(%pool, %bias) : (tensor<1x2x2x4xf32>, tensor<4xf32>) -> tensor<1x2x2x4xf32>
  %flat = "nn.reshape"(%scaled, %sizes) : (tensor<1x2x2x4xf32>, tensor<2xi32>) -> tensor<1x16xf32>
  %y = "nn.softmax"(%flat) {axis = 1} : (tensor<1x16xf32>) -> tensor<1x16xf32>
  return %y : tensor<1x16xf32>
}
