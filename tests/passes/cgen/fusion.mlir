// RUN: smelt compile %s --pipeline nn-to-cgen-pipeline --target mlir -o -
// The sum and the relu go into the kernel; the transpose and x * sigmoid(x) are one loop, into the output.
// CHECK: "cgen.call"({{.*}}kernel = "dense_float", {{.*}}min = 0.0{{.*}}offsets = [0], residual = true
// CHECK-NEXT: "cgen.loop"
// CHECK-NEXT: ^bb0
// CHECK-NEXT: "cgen.sigmoid"
// CHECK-NEXT: "cgen.mul"
// CHECK-NEXT: "cgen.yield"
// CHECK-NEXT: outputs = [0], reads = {{\[\[}}0, 1, 2]]
// CHECK-NEXT: return
func.func @main(%x: tensor<3x2xf32>) -> tensor<2x3xf32> {
  %weights = "nn.constant"() {value = dense<[[1.0, 2.0], [3.0, 4.0]]> : tensor<2x2xf32>} : () -> tensor<2x2xf32>
  %bias = "nn.constant"() {value = dense<[5.0, 6.0]> : tensor<2xf32>} : () -> tensor<2xf32>
  %a = "nn.dense"(%x, %weights, %bias) : (tensor<3x2xf32>, tensor<2x2xf32>, tensor<2xf32>) -> tensor<3x2xf32>
  %b = "nn.add"(%a, %x) : (tensor<3x2xf32>, tensor<3x2xf32>) -> tensor<3x2xf32>
  %c = "nn.relu"(%b) : (tensor<3x2xf32>) -> tensor<3x2xf32>
  %d = "nn.transpose"(%c) {permutation = [1, 0]} : (tensor<3x2xf32>) -> tensor<2x3xf32>
  %e = "nn.sigmoid"(%d) : (tensor<2x3xf32>) -> tensor<2x3xf32>
  %f = "nn.mul"(%d, %e) : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
  return %f : tensor<2x3xf32>
}
