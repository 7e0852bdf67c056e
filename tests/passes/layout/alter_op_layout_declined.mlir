// RUN: smelt compile %s --pipeline '' --layout conv2d=NCHW4c,OIHW8o4i --layout conv1d=NCW4c -o -
// CHECK: 'outputs' stays in NHWC: the count of its output channels, 6, does not divide by the block size 4 of NCHW4c
// CHECK: 'kernel' stays in NHWC: the count of its output channels, 4, does not divide by the block size 8 of OIHW8o4i
// CHECK: 'grouped' stays in NHWC: the count of its input channels in each group, 2, does not divide by the block size 4
// CHECK: 'integers' stays in NHWC: it is quantized
// CHECK: the model has no conv1d to put in NCW4c,OIW4i4o
// CHECK-LABEL: func.func @main
// CHECK-NOT: nn.layout_transform
// CHECK-NOT: nn.conv_blocked
func.func @main(%x: tensor<1x1x1x4xf32>, %f6: tensor<6x1x1x4xf32>, %b6: tensor<6xf32>, %f4: tensor<4x1x1x4xf32>, %b4: tensor<4xf32>,
                %f8: tensor<8x1x1x2xf32>, %b8: tensor<8xf32>, %q: tensor<8x1x1x4xi8>, %scale: tensor<f32>, %zero: tensor<i8>)
    -> (tensor<1x1x1x6xf32>, tensor<1x1x1x4xf32>, tensor<1x1x1x8xf32>, tensor<1x1x1x8xf32>) {
  %0 = "nn.conv"(%x, %f6, %b6) : (tensor<1x1x1x4xf32>, tensor<6x1x1x4xf32>, tensor<6xf32>) -> tensor<1x1x1x6xf32> loc("outputs")
  %1 = "nn.conv"(%x, %f4, %b4) : (tensor<1x1x1x4xf32>, tensor<4x1x1x4xf32>, tensor<4xf32>) -> tensor<1x1x1x4xf32> loc("kernel")
  %2 = "nn.conv"(%x, %f8, %b8) {groups = 2} : (tensor<1x1x1x4xf32>, tensor<8x1x1x2xf32>, tensor<8xf32>) -> tensor<1x1x1x8xf32> loc("grouped")
  %w = "nn.dequantize"(%q, %scale, %zero) : (tensor<8x1x1x4xi8>, tensor<f32>, tensor<i8>) -> tensor<8x1x1x4xf32>
  %3 = "nn.conv"(%x, %w, %b8) : (tensor<1x1x1x4xf32>, tensor<8x1x1x4xf32>, tensor<8xf32>) -> tensor<1x1x1x8xf32> loc("integers")
  return %0, %1, %2, %3 : tensor<1x1x1x6xf32>, tensor<1x1x1x4xf32>, tensor<1x1x1x8xf32>, tensor<1x1x1x8xf32>
}
