// RUN: smelt compile %s --all-signatures --pipeline 'group-quantized-ops,cse' --check-each -o -

// A transpose of integers and a reverse of their real values each get a group.
// CHECK-LABEL: func.func @movement
// CHECK: %[[A:.*]] = "nn.dequantize"(%arg0,
// CHECK-NEXT: %[[B:.*]] = "nn.transpose"(%[[A]])
// CHECK-NEXT: %[[C:.*]] = "nn.quantize"(%[[B]],
// CHECK-NEXT: %[[D:.*]] = "nn.dequantize"(%[[C]],
// CHECK-NEXT: %[[E:.*]] = "nn.reverse"(%[[D]])
// CHECK-NEXT: "nn.quantize"(%[[E]],
func.func @movement(%x: tensor<2x3xi8>) -> tensor<3x2xf32> {
  %scale = "nn.constant"() {value = dense<0.5> : tensor<f32>} : () -> tensor<f32>
  %zero = "nn.constant"() {value = dense<3> : tensor<i8>} : () -> tensor<i8>
  %t = "nn.transpose"(%x) {permutation = [1, 0]} : (tensor<2x3xi8>) -> tensor<3x2xi8>
  %real = "nn.dequantize"(%t, %scale, %zero) : (tensor<3x2xi8>, tensor<f32>, tensor<i8>) -> tensor<3x2xf32>
  %y = "nn.reverse"(%real) {axes = [0]} : (tensor<3x2xf32>) -> tensor<3x2xf32>
  return %y : tensor<3x2xf32>
}

// The scales follow their axis, also where all sizes are equal.
// CHECK-LABEL: func.func @weights
// CHECK: dense<{{\[\[}}1, 3], [2, 4]]>
// CHECK: tensor<2x1xf32>
// CHECK: %[[Y:.*]] = "nn.dequantize"
// CHECK-NEXT: return %[[Y]]
func.func @weights() -> tensor<2x2xf32> {
  %w = "nn.constant"() {value = dense<[[1, 2], [3, 4]]> : tensor<2x2xi8>} : () -> tensor<2x2xi8>
  %scale = "nn.constant"() {value = dense<[0.5, 2.0]> : tensor<2xf32>} : () -> tensor<2xf32>
  %zero = "nn.constant"() {value = dense<0> : tensor<i8>} : () -> tensor<i8>
  %real = "nn.dequantize"(%w, %scale, %zero) : (tensor<2x2xi8>, tensor<2xf32>, tensor<i8>) -> tensor<2x2xf32>
  %y = "nn.transpose"(%real) {permutation = [1, 0]} : (tensor<2x2xf32>) -> tensor<2x2xf32>
  return %y : tensor<2x2xf32>
}

// A fill that lies between two steps would be rounded.
// CHECK-LABEL: func.func @other_fill
// CHECK-NOT: nn.quantize
func.func @other_fill(%x: tensor<2xi8>) -> tensor<4xf32> {
  %scale = "nn.constant"() {value = dense<0.5> : tensor<f32>} : () -> tensor<f32>
  %zero = "nn.constant"() {value = dense<3> : tensor<i8>} : () -> tensor<i8>
  %pads = "nn.constant"() {value = dense<1> : tensor<1x2xi32>} : () -> tensor<1x2xi32>
  %fill = "nn.constant"() {value = dense<0.3> : tensor<f32>} : () -> tensor<f32>
  %real = "nn.dequantize"(%x, %scale, %zero) : (tensor<2xi8>, tensor<f32>, tensor<i8>) -> tensor<2xf32>
  %y = "nn.pad"(%real, %pads, %fill) : (tensor<2xf32>, tensor<1x2xi32>, tensor<f32>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}
