// RUN: smelt compile %s --pipeline 'alter-op-layout{layouts="conv2d=NCHW4c,OIHW4o4i"}' -o -
// The first layer has 3 channels. From the second on the data stays blocked, up to the softmax over channels.
// CHECK: remark: {{.*}}the convolution 'first' stays in NHWC: the count of its input channels, 3, does not divide by the block size 4 of NCHW4c
// CHECK-LABEL: func.func @main
// CHECK: %[[FIRST:.*]] = "nn.conv"
// CHECK-NEXT: %[[IN:.*]] = "nn.layout_transform"(%[[FIRST]]) {from = "NHWC", to = "NCHW4c"} {{.*}} -> tensor<1x2x224x224x4xf32>
// CHECK-NEXT: %[[FILTER:.*]] = "nn.constant"{{.*}} -> tensor<2x2x3x3x4x4xf32>
// CHECK-NEXT: %[[SECOND:.*]] = "nn.conv_blocked"(%[[IN]], %[[FILTER]], %{{.*}}) {filter_layout = "OIHW4o4i", layout = "NCHW4c", padding = "same"}
// CHECK-NEXT: %[[SUM:.*]] = "nn.add"(%[[SECOND]], %[[IN]])
// CHECK-NEXT: %[[SLOPES:.*]] = "nn.constant"{{.*}} -> tensor<1x2x1x1x4xf32>
// CHECK-NEXT: %[[ACTIVE:.*]] = "nn.prelu"(%[[SUM]], %[[SLOPES]])
// CHECK-NEXT: %[[POOL:.*]] = "nn.max_pool"(%[[ACTIVE]]) {strides = [1, 2, 4], window = [1, 2, 4]}
// CHECK-NEXT: "nn.constant"{{.*}} -> tensor<2x1x1x1x4xf32>
// CHECK-NEXT: %[[DEPTHWISE:.*]] = "nn.conv_blocked"(%[[POOL]], {{.*}} {filter_layout = "OIHW4o", groups = 8
// CHECK-NEXT: %[[OUT:.*]] = "nn.layout_transform"(%[[DEPTHWISE]]) {from = "NCHW4c", to = "NHWC"}
// CHECK-NEXT: "nn.softmax"(%[[OUT]])
func.func @main(%x: tensor<1x224x224x3xf32>) -> tensor<1x112x56x8xf32> {
  %f1 = "nn.constant"() {value = dense<0.5> : tensor<8x1x1x3xf32>} : () -> tensor<8x1x1x3xf32>
  %f2 = "nn.constant"() {value = dense<0.25> : tensor<8x3x3x8xf32>} : () -> tensor<8x3x3x8xf32>
  %f3 = "nn.constant"() {value = dense<2.0> : tensor<8x1x1x1xf32>} : () -> tensor<8x1x1x1xf32>
  %row = "nn.constant"() {value = dense<[1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0]> : tensor<8xf32>} : () -> tensor<8xf32>
  %first = "nn.conv"(%x, %f1, %row) : (tensor<1x224x224x3xf32>, tensor<8x1x1x3xf32>, tensor<8xf32>) -> tensor<1x224x224x8xf32> loc("first")
  %second = "nn.conv"(%first, %f2, %row) {padding = "same"} : (tensor<1x224x224x8xf32>, tensor<8x3x3x8xf32>, tensor<8xf32>) -> tensor<1x224x224x8xf32>
  %sum = "nn.add"(%second, %first) : (tensor<1x224x224x8xf32>, tensor<1x224x224x8xf32>) -> tensor<1x224x224x8xf32>
  %active = "nn.prelu"(%sum, %row) : (tensor<1x224x224x8xf32>, tensor<8xf32>) -> tensor<1x224x224x8xf32>
  %pool = "nn.max_pool"(%active) {window = [2, 4], strides = [2, 4]} : (tensor<1x224x224x8xf32>) -> tensor<1x112x56x8xf32>
  %depthwise = "nn.conv"(%pool, %f3, %row) {groups = 8} : (tensor<1x112x56x8xf32>, tensor<8x1x1x1xf32>, tensor<8xf32>) -> tensor<1x112x56x8xf32>
  %y = "nn.softmax"(%depthwise) {axis = 3} : (tensor<1x112x56x8xf32>) -> tensor<1x112x56x8xf32>
  return %y : tensor<1x112x56x8xf32>
}
