// RUN: smelt compile %s --pipeline tfl-to-nn --check-each -o -
// The ports keep their scales, the bias has that of the sums, and the activation comes before the rounding.

// CHECK: func.func @main(%arg0: tensor<1x2xi8> {smelt.scale = 0.5 : f32, smelt.zero_point = -3
// CHECK-SAME: tensor<1x1xi8> {smelt.scale = 2.0
// CHECK: %[[X:.*]] = "nn.dequantize"(%arg0,
// CHECK: %[[W:.*]] = "nn.dequantize"(%0,
// CHECK: %[[SCALE:.*]] = "nn.constant"() {value = dense<0.125>
// CHECK: %[[B:.*]] = "nn.dequantize"(%1, %[[SCALE]],
// CHECK: %[[SUMS:.*]] = "nn.dense"(%[[X]], %[[W]], %[[B]])
// CHECK: %[[RELU:.*]] = "nn.relu"(%[[SUMS]])
// CHECK: "nn.quantize"(%[[RELU]],
func.func @main(%x: tensor<1x2x!quant.uniform<i8:f32, 0.5:-3>>) -> tensor<1x1x!quant.uniform<i8:f32, 2.0>> {
  %w = "tfl.pseudo_const"() {value = dense<[[1, -2]]> : tensor<1x2xi8>} : () -> tensor<1x2x!quant.uniform<i8:f32, 0.25>>
  %b = "tfl.pseudo_const"() {value = dense<7> : tensor<1xi32>} : () -> tensor<1xi32>
  %y = "tfl.fully_connected"(%x, %w, %b) {fused_activation_function = "RELU"}
      : (tensor<1x2x!quant.uniform<i8:f32, 0.5:-3>>, tensor<1x2x!quant.uniform<i8:f32, 0.25>>, tensor<1xi32>)
      -> tensor<1x1x!quant.uniform<i8:f32, 2.0>>
  return %y : tensor<1x1x!quant.uniform<i8:f32, 2.0>>
}
