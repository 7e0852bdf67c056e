// RUN: smelt compile %s --pipeline tf-to-nn -o -
// The forms that TFLite has builtins for carry no other attributes.

// CHECK: "nn.cast"(%arg0) {type = f32}
// CHECK: "nn.resize"{{.*}} {axes = [1, 2]}{{.*}} -> tensor<?x7x5x3xf32>
// CHECK: "nn.resize"{{.*}} {axes = [1, 2], coordinates = "align_corners", mode = "nearest", rounding = "half_up"}{{.*}} -> tensor<?x7x5x3xui8>
// CHECK: "nn.resize"{{.*}} {axes = [1, 2], coordinates = "asymmetric", mode = "nearest"}
func.func @main(%x: tensor<?x?x?x3xui8>) -> (tensor<*xf32>, tensor<*xui8>, tensor<*xui8>) {
  %size = "tf.Const"() {value = dense<[7, 5]> : tensor<2xi32>} : () -> tensor<2xi32>
  %linear = "tf.ResizeBilinear"(%x, %size) {half_pixel_centers = true} : (tensor<?x?x?x3xui8>, tensor<2xi32>) -> tensor<*xf32>
  %corners = "tf.ResizeNearestNeighbor"(%x, %size) {align_corners = true} : (tensor<?x?x?x3xui8>, tensor<2xi32>) -> tensor<*xui8>
  %old = "tf.ResizeNearestNeighbor"(%x, %size) : (tensor<?x?x?x3xui8>, tensor<2xi32>) -> tensor<*xui8>
  return %linear, %corners, %old : tensor<*xf32>, tensor<*xui8>, tensor<*xui8>
}
