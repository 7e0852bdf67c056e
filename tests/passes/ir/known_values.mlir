// RUN: smelt compile %s --pipeline 'infer-shapes,constant-fold' -o -

// Known entries of a shape vector give known sizes, and the batch cancels against itself.
// CHECK-LABEL: @partly_known
// CHECK: return {{.*}} : tensor<?x16x4xf32>
func.func @partly_known(%x: tensor<?x8x8xf32>) -> tensor<?x?x?xf32> {
  %relu = "nn.relu"(%x) : (tensor<?x8x8xf32>) -> tensor<?x8x8xf32>
  %shape = "nn.shape"(%x) : (tensor<?x8x8xf32>) -> tensor<3xi32>
  %first = "nn.constant"() {value = dense<0> : tensor<1xi32>} : () -> tensor<1xi32>
  %batch = "nn.gather"(%shape, %first) {axis = 0} : (tensor<3xi32>, tensor<1xi32>) -> tensor<1xi32>
  %rest = "nn.constant"() {value = dense<[-1, 4]> : tensor<2xi32>} : () -> tensor<2xi32>
  %sizes = "nn.concat"(%batch, %rest) {axis = 0} : (tensor<1xi32>, tensor<2xi32>) -> tensor<3xi32>
  %y = "nn.reshape"(%relu, %sizes) : (tensor<?x8x8xf32>, tensor<3xi32>) -> tensor<?x?x?xf32>
  return %y : tensor<?x?x?xf32>
}

// Either operand's unknown size may be 1, so the sum's is not the first's.
// CHECK-LABEL: @broadcast_sizes
// CHECK: "nn.equal"
func.func @broadcast_sizes(%a: tensor<?xf32>, %b: tensor<?xf32>) -> tensor<1xi1> {
  %sum = "nn.add"(%a, %b) : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
  %left = "nn.shape"(%a) : (tensor<?xf32>) -> tensor<1xi32>
  %right = "nn.shape"(%sum) : (tensor<?xf32>) -> tensor<1xi32>
  %same = "nn.equal"(%left, %right) : (tensor<1xi32>, tensor<1xi32>) -> tensor<1xi1>
  return %same : tensor<1xi1>
}

// CHECK-LABEL: @division_by_zero_is_left_to_run_time
// CHECK: "nn.div"
func.func @division_by_zero_is_left_to_run_time() -> tensor<i32> {
  %zero = "nn.constant"() {value = dense<0> : tensor<i32>} : () -> tensor<i32>
  %y = "nn.div"(%zero, %zero) : (tensor<i32>, tensor<i32>) -> tensor<i32>
  return %y : tensor<i32>
}

// Halves round to even and the ends saturate; the weights then stay integers.
// CHECK-LABEL: @quantized_weights
// CHECK: dense<[1, 3, 127, -128]> : tensor<4xi8>
// CHECK: "nn.dequantize"
func.func @quantized_weights() -> tensor<4xf32> {
  %w = "nn.constant"() {value = dense<[0.25, 0.75, 100.0, -100.0]> : tensor<4xf32>} : () -> tensor<4xf32>
  %scale = "nn.constant"() {value = dense<0.5> : tensor<f32>} : () -> tensor<f32>
  %zero = "nn.constant"() {value = dense<1> : tensor<i8>} : () -> tensor<i8>
  %q = "nn.quantize"(%w, %scale, %zero) : (tensor<4xf32>, tensor<f32>, tensor<i8>) -> tensor<4xi8>
  %y = "nn.dequantize"(%q, %scale, %zero) : (tensor<4xi8>, tensor<f32>, tensor<i8>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}
