// RUN: smelt compile %s --all-signatures --pipeline 'fuse-padding' -o - \
// RUN:   | FileCheck %s --implicit-check-not='"(%'

// CHECK-LABEL: func.func @other_fill(
// CHECK: %[[P:.*]] = "nn.pad"(%arg0, %{{[^,]*}}, %{{[^,]*}})
// CHECK: "nn.conv"(%[[P]], %{{[^,]*}}, %{{[^,]*}})
func.func @other_fill(%x: tensor<1x4x1xf32>) -> tensor<1x4x1xf32> {
  %w = "nn.constant"() {value = dense<[[[1.625], [0.125], [-1.375]]]> : tensor<1x3x1xf32>} : () -> tensor<1x3x1xf32>
  %bias = "nn.constant"() {value = dense<[0.625]> : tensor<1xf32>} : () -> tensor<1xf32>
  %pads = "nn.constant"() {value = dense<[[0, 0], [1, 1], [0, 0]]> : tensor<3x2xi32>} : () -> tensor<3x2xi32>
  %one = "nn.constant"() {value = dense<1.0> : tensor<f32>} : () -> tensor<f32>
  %p = "nn.pad"(%x, %pads, %one) : (tensor<1x4x1xf32>, tensor<3x2xi32>, tensor<f32>) -> tensor<1x6x1xf32>
  %y = "nn.conv"(%p, %w, %bias) : (tensor<1x6x1xf32>, tensor<1x3x1xf32>, tensor<1xf32>) -> tensor<1x4x1xf32>
  return %y : tensor<1x4x1xf32>
}

// CHECK-LABEL: func.func @reflects(
// CHECK: %[[P:.*]] = "nn.pad"(%arg0, %{{[^,]*}}, %{{[^,]*}})
// CHECK: "nn.conv"(%[[P]], %{{[^,]*}}, %{{[^,]*}})
func.func @reflects(%x: tensor<1x4x1xf32>) -> tensor<1x4x1xf32> {
  %w = "nn.constant"() {value = dense<[[[1.625], [0.125], [-1.375]]]> : tensor<1x3x1xf32>} : () -> tensor<1x3x1xf32>
  %bias = "nn.constant"() {value = dense<[0.625]> : tensor<1xf32>} : () -> tensor<1xf32>
  %pads = "nn.constant"() {value = dense<[[0, 0], [1, 1], [0, 0]]> : tensor<3x2xi32>} : () -> tensor<3x2xi32>
  %zero = "nn.constant"() {value = dense<0.0> : tensor<f32>} : () -> tensor<f32>
  %p = "nn.pad"(%x, %pads, %zero) {mode = "reflect"}
      : (tensor<1x4x1xf32>, tensor<3x2xi32>, tensor<f32>) -> tensor<1x6x1xf32>
  %y = "nn.conv"(%p, %w, %bias) : (tensor<1x6x1xf32>, tensor<1x3x1xf32>, tensor<1xf32>) -> tensor<1x4x1xf32>
  return %y : tensor<1x4x1xf32>
}

// CHECK-LABEL: func.func @pads_channels(
// CHECK: %[[P:.*]] = "nn.pad"(%arg0, %{{[^,]*}}, %{{[^,]*}})
// CHECK: "nn.conv"(%[[P]], %{{[^,]*}}, %{{[^,]*}})
func.func @pads_channels(%x: tensor<1x4x1xf32>) -> tensor<1x4x1xf32> {
  %w = "nn.constant"() {value = dense<[[[-1.375, 0.375], [-1.125, 0.625], [-0.875, 0.875]]]> : tensor<1x3x2xf32>} : () -> tensor<1x3x2xf32>
  %bias = "nn.constant"() {value = dense<[0.625]> : tensor<1xf32>} : () -> tensor<1xf32>
  %pads = "nn.constant"() {value = dense<[[0, 0], [1, 1], [0, 1]]> : tensor<3x2xi32>} : () -> tensor<3x2xi32>
  %zero = "nn.constant"() {value = dense<0.0> : tensor<f32>} : () -> tensor<f32>
  %p = "nn.pad"(%x, %pads, %zero) : (tensor<1x4x1xf32>, tensor<3x2xi32>, tensor<f32>) -> tensor<1x6x2xf32>
  %y = "nn.conv"(%p, %w, %bias) : (tensor<1x6x2xf32>, tensor<1x3x2xf32>, tensor<1xf32>) -> tensor<1x4x1xf32>
  return %y : tensor<1x4x1xf32>
}

// CHECK-LABEL: func.func @crops(
// CHECK: %[[P:.*]] = "nn.pad"(%arg0, %{{[^,]*}}, %{{[^,]*}})
// CHECK: "nn.conv"(%[[P]], %{{[^,]*}}, %{{[^,]*}})
func.func @crops(%x: tensor<1x6x1xf32>) -> tensor<1x4x1xf32> {
  %w = "nn.constant"() {value = dense<[[[1.625], [0.125], [-1.375]]]> : tensor<1x3x1xf32>} : () -> tensor<1x3x1xf32>
  %bias = "nn.constant"() {value = dense<[0.625]> : tensor<1xf32>} : () -> tensor<1xf32>
  %pads = "nn.constant"() {value = dense<[[0, 0], [-1, 1], [0, 0]]> : tensor<3x2xi32>} : () -> tensor<3x2xi32>
  %zero = "nn.constant"() {value = dense<0.0> : tensor<f32>} : () -> tensor<f32>
  %p = "nn.pad"(%x, %pads, %zero) : (tensor<1x6x1xf32>, tensor<3x2xi32>, tensor<f32>) -> tensor<1x6x1xf32>
  %y = "nn.conv"(%p, %w, %bias) : (tensor<1x6x1xf32>, tensor<1x3x1xf32>, tensor<1xf32>) -> tensor<1x4x1xf32>
  return %y : tensor<1x4x1xf32>
}

// CHECK-LABEL: func.func @same_at_an_unknown_size(
// CHECK: %[[P:.*]] = "nn.pad"(%arg0, %{{[^,]*}}, %{{[^,]*}})
// CHECK: "nn.conv"(%[[P]], %{{[^,]*}}, %{{[^,]*}})
func.func @same_at_an_unknown_size(%x: tensor<1x?x1xf32>) -> tensor<1x?x1xf32> {
  %w = "nn.constant"() {value = dense<[[[1.625], [0.125], [-1.375]]]> : tensor<1x3x1xf32>} : () -> tensor<1x3x1xf32>
  %bias = "nn.constant"() {value = dense<[0.625]> : tensor<1xf32>} : () -> tensor<1xf32>
  %pads = "nn.constant"() {value = dense<[[0, 0], [1, 1], [0, 0]]> : tensor<3x2xi32>} : () -> tensor<3x2xi32>
  %zero = "nn.constant"() {value = dense<0.0> : tensor<f32>} : () -> tensor<f32>
  %p = "nn.pad"(%x, %pads, %zero) : (tensor<1x?x1xf32>, tensor<3x2xi32>, tensor<f32>) -> tensor<1x?x1xf32>
  %y = "nn.conv"(%p, %w, %bias) {padding = "same", strides = [2]}
      : (tensor<1x?x1xf32>, tensor<1x3x1xf32>, tensor<1xf32>) -> tensor<1x?x1xf32>
  return %y : tensor<1x?x1xf32>
}

// CHECK-LABEL: func.func @zero_could_win(
// CHECK: %[[P:.*]] = "nn.pad"(%arg0, %{{[^,]*}}, %{{[^,]*}})
// CHECK: "nn.max_pool"(%[[P]])
func.func @zero_could_win(%x: tensor<1x5x1xf32>) -> tensor<1x5x1xf32> {
  %pads = "nn.constant"() {value = dense<[[0, 0], [1, 1], [0, 0]]> : tensor<3x2xi32>} : () -> tensor<3x2xi32>
  %zero = "nn.constant"() {value = dense<0.0> : tensor<f32>} : () -> tensor<f32>
  %p = "nn.pad"(%x, %pads, %zero) : (tensor<1x5x1xf32>, tensor<3x2xi32>, tensor<f32>) -> tensor<1x7x1xf32>
  %y = "nn.max_pool"(%p) {window = [3]} : (tensor<1x7x1xf32>) -> tensor<1x5x1xf32>
  return %y : tensor<1x5x1xf32>
}

// CHECK-LABEL: func.func @window_of_padding_alone(
// CHECK: %[[P:.*]] = "nn.pad"(%arg0, %{{[^,]*}}, %{{[^,]*}})
// CHECK: "nn.max_pool"(%[[P]])
func.func @window_of_padding_alone(%x: tensor<1x5x1xf32>) -> tensor<1x6x1xf32> {
  %pads = "nn.constant"() {value = dense<[[0, 0], [2, 0], [0, 0]]> : tensor<3x2xi32>} : () -> tensor<3x2xi32>
  %lowest = "nn.constant"() {value = dense<0xFF800000> : tensor<f32>} : () -> tensor<f32>
  %p = "nn.pad"(%x, %pads, %lowest) : (tensor<1x5x1xf32>, tensor<3x2xi32>, tensor<f32>) -> tensor<1x7x1xf32>
  %y = "nn.max_pool"(%p) {window = [2]} : (tensor<1x7x1xf32>) -> tensor<1x6x1xf32>
  return %y : tensor<1x6x1xf32>
}

// CHECK-LABEL: func.func @average_counts_the_zeros(
// CHECK: %[[P:.*]] = "nn.pad"(%arg0, %{{[^,]*}}, %{{[^,]*}})
// CHECK: "nn.average_pool"(%[[P]])
func.func @average_counts_the_zeros(%x: tensor<1x5x1xf32>) -> tensor<1x5x1xf32> {
  %pads = "nn.constant"() {value = dense<[[0, 0], [1, 1], [0, 0]]> : tensor<3x2xi32>} : () -> tensor<3x2xi32>
  %zero = "nn.constant"() {value = dense<0.0> : tensor<f32>} : () -> tensor<f32>
  %p = "nn.pad"(%x, %pads, %zero) : (tensor<1x5x1xf32>, tensor<3x2xi32>, tensor<f32>) -> tensor<1x7x1xf32>
  %y = "nn.average_pool"(%p) {window = [3]} : (tensor<1x7x1xf32>) -> tensor<1x5x1xf32>
  return %y : tensor<1x5x1xf32>
}
