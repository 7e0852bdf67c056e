// RUN: smelt compile %s --pipeline alter-op-layout --check-each -o -
// A transform and its inverse go, and any other two become one.
// CHECK-LABEL: func.func @main
// CHECK-NEXT: %[[Y:.*]] = "nn.layout_transform"(%arg0) {from = "NCHW", to = "NCHW2c"}
// CHECK-NEXT: return %arg0, %[[Y]]
func.func @main(%x: tensor<1x8x2x3xf32>) -> (tensor<1x8x2x3xf32>, tensor<1x4x2x3x2xf32>) {
  %blocked = "nn.layout_transform"(%x) {from = "NCHW", to = "NCHW4c"} : (tensor<1x8x2x3xf32>) -> tensor<1x2x2x3x4xf32>
  %back = "nn.layout_transform"(%blocked) {from = "NCHW4c", to = "NCHW"} : (tensor<1x2x2x3x4xf32>) -> tensor<1x8x2x3xf32>
  %halved = "nn.layout_transform"(%blocked) {from = "NCHW4c", to = "NCHW2c"} : (tensor<1x2x2x3x4xf32>) -> tensor<1x4x2x3x2xf32>
  return %back, %halved : tensor<1x8x2x3xf32>, tensor<1x4x2x3x2xf32>
}
