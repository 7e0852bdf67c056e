// RUN: not smelt compile %s -o %t.tflite
// CHECK: 3 ops cannot be converted to TFLite: nn.div, nn.cast
// CHECK-NEXT: nn.div (2: 'first', 'second'): TFLite has no kernel for uint64; have the model compute in int64
// CHECK-NEXT: nn.cast (1: 'third'): TFLite cannot cast between uint64 and floats
func.func @main(%x: tensor<3xui64>, %y: tensor<3xui64>) -> tensor<3xf32> {
  %0 = "nn.div"(%x, %y) : (tensor<3xui64>, tensor<3xui64>) -> tensor<3xui64> loc("first")
  %1 = "nn.div"(%x, %0) : (tensor<3xui64>, tensor<3xui64>) -> tensor<3xui64> loc("second")
  %2 = "nn.cast"(%1) {type = f32} : (tensor<3xui64>) -> tensor<3xf32> loc("third")
  return %2 : tensor<3xf32>
}
