// RUN: smelt compile %s --all-signatures --pipeline 'recognize-composites' -o - \
// RUN:   | FileCheck %s --implicit-check-not='"(%'

// CHECK-LABEL: func.func @two_axes(
// CHECK: "nn.conv"(%arg0, %{{[^,]*}}, %{{[^,]*}}) {dilations = [2, 3], pads = [2, 2, 3, 3]}
func.func @two_axes(%x: tensor<1x5x7x1xf32>) -> tensor<1x5x7x2xf32> {
  %w = "nn.constant"() {value = dense<[[[[-0.625], [1.125], [-0.375]], [[1.375], [-0.125], [1.625]], [[0.125], [-1.375], [0.375]]], [[[-1.125], [0.625], [-0.875]], [[0.875], [-0.625], [1.125]], [[-0.375], [1.375], [-0.125]]]]> : tensor<2x3x3x1xf32>} : () -> tensor<2x3x3x1xf32>
  %bias = "nn.constant"() {value = dense<[0.875, -0.625]> : tensor<2xf32>} : () -> tensor<2xf32>
  %pads = "nn.constant"() {value = dense<[[2, 3], [3, 5]]> : tensor<2x2xi32>} : () -> tensor<2x2xi32>
  %crops = "nn.constant"() {value = dense<[[0, 1], [0, 2]]> : tensor<2x2xi32>} : () -> tensor<2x2xi32>
  %s = "nn.space_to_batch"(%x, %pads) {block = [2, 3]}
      : (tensor<1x5x7x1xf32>, tensor<2x2xi32>) -> tensor<6x5x5x1xf32>
  %c = "nn.conv"(%s, %w, %bias)
      : (tensor<6x5x5x1xf32>, tensor<2x3x3x1xf32>, tensor<2xf32>) -> tensor<6x3x3x2xf32>
  %y = "nn.batch_to_space"(%c, %crops) {block = [2, 3]}
      : (tensor<6x3x3x2xf32>, tensor<2x2xi32>) -> tensor<1x5x7x2xf32>
  return %y : tensor<1x5x7x2xf32>
}

// CHECK-LABEL: func.func @one_axis_with_bias(
// CHECK: %[[E:.*]] = "nn.expand_dims"(%arg0)
// CHECK: %[[C:.*]] = "nn.conv"(%[[E]], %{{[^,]*}}, %{{[^,]*}}) {dilations = [1, 2]}
// CHECK: %[[Q:.*]] = "nn.squeeze"(%[[C]])
// CHECK: "nn.add"(%[[Q]], %{{[^,]*}})
func.func @one_axis_with_bias(%x: tensor<?x7x1xf32>) -> tensor<?x3x2xf32> {
  %w = "nn.constant"() {value = dense<[[[[-1.125], [0.625], [-0.875]]], [[[0.875], [-0.625], [1.125]]]]> : tensor<2x1x3x1xf32>} : () -> tensor<2x1x3x1xf32>
  %bias = "nn.constant"() {value = dense<[0.875, -0.625]> : tensor<2xf32>} : () -> tensor<2xf32>
  %pads = "nn.constant"() {value = dense<[[0, 1]]> : tensor<1x2xi32>} : () -> tensor<1x2xi32>
  %s = "nn.space_to_batch"(%x, %pads) {block = [2]}
      : (tensor<?x7x1xf32>, tensor<1x2xi32>) -> tensor<?x4x1xf32>
  %e = "nn.expand_dims"(%s) {axes = [1]} : (tensor<?x4x1xf32>) -> tensor<?x1x4x1xf32>
  %c = "nn.conv"(%e, %w, %bias)
      : (tensor<?x1x4x1xf32>, tensor<2x1x3x1xf32>, tensor<2xf32>) -> tensor<?x1x2x2xf32>
  %q = "nn.squeeze"(%c) {axes = [1]} : (tensor<?x1x2x2xf32>) -> tensor<?x2x2xf32>
  %a = "nn.add"(%q, %bias) : (tensor<?x2x2xf32>, tensor<2xf32>) -> tensor<?x2x2xf32>
  %y = "nn.batch_to_space"(%a, %pads) {block = [2]}
      : (tensor<?x2x2xf32>, tensor<1x2xi32>) -> tensor<?x3x2xf32>
  return %y : tensor<?x3x2xf32>
}

// CHECK-LABEL: func.func @padded_in_between(
// CHECK: "nn.conv"(%arg0, %{{[^,]*}}, %{{[^,]*}}) {dilations = [2], pads = [4, 0]}
func.func @padded_in_between(%x: tensor<1x6x1xf32>) -> tensor<1x6x1xf32> {
  %w = "nn.constant"() {value = dense<[[[1.625], [0.125], [-1.375]]]> : tensor<1x3x1xf32>} : () -> tensor<1x3x1xf32>
  %bias = "nn.constant"() {value = dense<[0.625]> : tensor<1xf32>} : () -> tensor<1xf32>
  %none = "nn.constant"() {value = dense<0> : tensor<1x2xi32>} : () -> tensor<1x2xi32>
  %pads = "nn.constant"() {value = dense<[[0, 0], [2, 0], [0, 0]]> : tensor<3x2xi32>} : () -> tensor<3x2xi32>
  %zero = "nn.constant"() {value = dense<0.0> : tensor<f32>} : () -> tensor<f32>
  %s = "nn.space_to_batch"(%x, %none) {block = [2]}
      : (tensor<1x6x1xf32>, tensor<1x2xi32>) -> tensor<2x3x1xf32>
  %p = "nn.pad"(%s, %pads, %zero) : (tensor<2x3x1xf32>, tensor<3x2xi32>, tensor<f32>) -> tensor<2x5x1xf32>
  %c = "nn.conv"(%p, %w, %bias) : (tensor<2x5x1xf32>, tensor<1x3x1xf32>, tensor<1xf32>) -> tensor<2x3x1xf32>
  %y = "nn.batch_to_space"(%c, %none) {block = [2]}
      : (tensor<2x3x1xf32>, tensor<1x2xi32>) -> tensor<1x6x1xf32>
  return %y : tensor<1x6x1xf32>
}

// CHECK-LABEL: func.func @unknown_length(
// CHECK: "nn.conv"(%arg0, %{{[^,]*}}, %{{[^,]*}}) {dilations = [2], pads = [2, 2]}
func.func @unknown_length(%x: tensor<1x?x1xf32>) -> tensor<1x?x1xf32> {
  %w = "nn.constant"() {value = dense<[[[1.625], [0.125], [-1.375]]]> : tensor<1x3x1xf32>} : () -> tensor<1x3x1xf32>
  %bias = "nn.constant"() {value = dense<[0.625]> : tensor<1xf32>} : () -> tensor<1xf32>
  %zero = "nn.constant"() {value = dense<0> : tensor<i32>} : () -> tensor<i32>
  %one = "nn.constant"() {value = dense<1> : tensor<i32>} : () -> tensor<i32>
  %two = "nn.constant"() {value = dense<2> : tensor<i32>} : () -> tensor<i32>
  %sizes = "nn.shape"(%x) : (tensor<1x?x1xf32>) -> tensor<3xi32>
  %length = "nn.gather"(%sizes, %one) {axis = 0} : (tensor<3xi32>, tensor<i32>) -> tensor<i32>
  %extra = "nn.floor_mod"(%length, %two) : (tensor<i32>, tensor<i32>) -> tensor<i32>
  %after = "nn.add"(%extra, %two) : (tensor<i32>, tensor<i32>) -> tensor<i32>
  %pad_row = "nn.stack"(%two, %after) {axis = 0} : (tensor<i32>, tensor<i32>) -> tensor<2xi32>
  %crop_row = "nn.stack"(%zero, %extra) {axis = 0} : (tensor<i32>, tensor<i32>) -> tensor<2xi32>
  %pads = "nn.stack"(%pad_row) {axis = 0} : (tensor<2xi32>) -> tensor<1x2xi32>
  %crops = "nn.stack"(%crop_row) {axis = 0} : (tensor<2xi32>) -> tensor<1x2xi32>
  %s = "nn.space_to_batch"(%x, %pads) {block = [2]}
      : (tensor<1x?x1xf32>, tensor<1x2xi32>) -> tensor<2x?x1xf32>
  %c = "nn.conv"(%s, %w, %bias) : (tensor<2x?x1xf32>, tensor<1x3x1xf32>, tensor<1xf32>) -> tensor<2x?x1xf32>
  %y = "nn.batch_to_space"(%c, %crops) {block = [2]}
      : (tensor<2x?x1xf32>, tensor<1x2xi32>) -> tensor<1x?x1xf32>
  return %y : tensor<1x?x1xf32>
}

// CHECK-LABEL: func.func @unrelated_pads(
// CHECK: %[[S:.*]] = "nn.space_to_batch"(%arg0, %arg1)
// CHECK: %[[C:.*]] = "nn.conv"(%[[S]], %{{[^,]*}}, %{{[^,]*}})
// CHECK: "nn.batch_to_space"(%[[C]], %arg2)
func.func @unrelated_pads(%x: tensor<1x?x1xf32>, %pads: tensor<1x2xi32>, %crops: tensor<1x2xi32>) -> tensor<1x?x1xf32> {
  %w = "nn.constant"() {value = dense<[[[1.625], [0.125], [-1.375]]]> : tensor<1x3x1xf32>} : () -> tensor<1x3x1xf32>
  %bias = "nn.constant"() {value = dense<[0.625]> : tensor<1xf32>} : () -> tensor<1xf32>
  %s = "nn.space_to_batch"(%x, %pads) {block = [2]}
      : (tensor<1x?x1xf32>, tensor<1x2xi32>) -> tensor<2x?x1xf32>
  %c = "nn.conv"(%s, %w, %bias) : (tensor<2x?x1xf32>, tensor<1x3x1xf32>, tensor<1xf32>) -> tensor<2x?x1xf32>
  %y = "nn.batch_to_space"(%c, %crops) {block = [2]}
      : (tensor<2x?x1xf32>, tensor<1x2xi32>) -> tensor<1x?x1xf32>
  return %y : tensor<1x?x1xf32>
}

// CHECK-LABEL: func.func @crops_more_than_it_pads(
// CHECK: %[[S:.*]] = "nn.space_to_batch"(%arg0, %{{[^,]*}})
// CHECK: %[[C:.*]] = "nn.conv"(%[[S]], %{{[^,]*}}, %{{[^,]*}})
// CHECK: "nn.batch_to_space"(%[[C]], %{{[^,]*}})
func.func @crops_more_than_it_pads(%x: tensor<1x8x1xf32>) -> tensor<1x5x1xf32> {
  %w = "nn.constant"() {value = dense<[[[1.375], [-0.125]]]> : tensor<1x2x1xf32>} : () -> tensor<1x2x1xf32>
  %bias = "nn.constant"() {value = dense<[0.625]> : tensor<1xf32>} : () -> tensor<1xf32>
  %none = "nn.constant"() {value = dense<0> : tensor<1x2xi32>} : () -> tensor<1x2xi32>
  %crops = "nn.constant"() {value = dense<[[1, 0]]> : tensor<1x2xi32>} : () -> tensor<1x2xi32>
  %s = "nn.space_to_batch"(%x, %none) {block = [2]}
      : (tensor<1x8x1xf32>, tensor<1x2xi32>) -> tensor<2x4x1xf32>
  %c = "nn.conv"(%s, %w, %bias) : (tensor<2x4x1xf32>, tensor<1x2x1xf32>, tensor<1xf32>) -> tensor<2x3x1xf32>
  %y = "nn.batch_to_space"(%c, %crops) {block = [2]}
      : (tensor<2x3x1xf32>, tensor<1x2xi32>) -> tensor<1x5x1xf32>
  return %y : tensor<1x5x1xf32>
}

// CHECK-LABEL: func.func @strided(
// CHECK: %[[S:.*]] = "nn.space_to_batch"(%arg0, %{{[^,]*}})
// CHECK: %[[C:.*]] = "nn.conv"(%[[S]], %{{[^,]*}}, %{{[^,]*}})
// CHECK: "nn.batch_to_space"(%[[C]], %{{[^,]*}})
func.func @strided(%x: tensor<1x8x1xf32>) -> tensor<1x4x1xf32> {
  %w = "nn.constant"() {value = dense<[[[1.375], [-0.125]]]> : tensor<1x2x1xf32>} : () -> tensor<1x2x1xf32>
  %bias = "nn.constant"() {value = dense<[0.625]> : tensor<1xf32>} : () -> tensor<1xf32>
  %none = "nn.constant"() {value = dense<0> : tensor<1x2xi32>} : () -> tensor<1x2xi32>
  %s = "nn.space_to_batch"(%x, %none) {block = [2]}
      : (tensor<1x8x1xf32>, tensor<1x2xi32>) -> tensor<2x4x1xf32>
  %c = "nn.conv"(%s, %w, %bias) {strides = [2]}
      : (tensor<2x4x1xf32>, tensor<1x2x1xf32>, tensor<1xf32>) -> tensor<2x2x1xf32>
  %y = "nn.batch_to_space"(%c, %none) {block = [2]}
      : (tensor<2x2x1xf32>, tensor<1x2xi32>) -> tensor<1x4x1xf32>
  return %y : tensor<1x4x1xf32>
}

// CHECK-LABEL: func.func @different_blocks(
// CHECK: %[[S:.*]] = "nn.space_to_batch"(%arg0, %{{[^,]*}})
// CHECK: %[[C:.*]] = "nn.conv"(%[[S]], %{{[^,]*}}, %{{[^,]*}})
// CHECK: "nn.batch_to_space"(%[[C]], %{{[^,]*}})
func.func @different_blocks(%x: tensor<1x8x1xf32>) -> tensor<2x2x1xf32> {
  %w = "nn.constant"() {value = dense<[[[1.375], [-0.125]]]> : tensor<1x2x1xf32>} : () -> tensor<1x2x1xf32>
  %bias = "nn.constant"() {value = dense<[0.625]> : tensor<1xf32>} : () -> tensor<1xf32>
  %none = "nn.constant"() {value = dense<0> : tensor<1x2xi32>} : () -> tensor<1x2xi32>
  %s = "nn.space_to_batch"(%x, %none) {block = [4]}
      : (tensor<1x8x1xf32>, tensor<1x2xi32>) -> tensor<4x2x1xf32>
  %c = "nn.conv"(%s, %w, %bias) : (tensor<4x2x1xf32>, tensor<1x2x1xf32>, tensor<1xf32>) -> tensor<4x1x1xf32>
  %y = "nn.batch_to_space"(%c, %none) {block = [2]}
      : (tensor<4x1x1xf32>, tensor<1x2xi32>) -> tensor<2x2x1xf32>
  return %y : tensor<2x2x1xf32>
}
