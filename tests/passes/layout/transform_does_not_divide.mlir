// RUN: not smelt compile %s -o -
// CHECK: error: {{.*}}'nn.layout_transform' cannot split the axis C for NCHW4c: its size 3 does not divide by the block size 4
func.func @main(%x: tensor<1x3x224x224xf32>) -> tensor<1x0x224x224x4xf32> {
  %y = "nn.layout_transform"(%x) {from = "NCHW", to = "NCHW4c"} : (tensor<1x3x224x224xf32>) -> tensor<1x0x224x224x4xf32>
  return %y : tensor<1x0x224x224x4xf32>
}
