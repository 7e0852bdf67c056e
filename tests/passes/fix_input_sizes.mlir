// RUN: smelt compile %s --pipeline 'fix-input-sizes,infer-shapes' --input-shape arg1=5,7 --target mlir -o -
// RUN: not smelt compile %s --pipeline 'fix-input-sizes' --target mlir -o - | FileCheck --check-prefix=ASK
// CHECK: first dimension of 'arg0' becomes 1
// CHECK: func.func @main({{.*}}tensor<1x3xf32>{{.*}}tensor<5x7xf32>{{.*}} -> (tensor<1x3xf32>
// ASK: --input-shape arg1=N,N
func.func @main(%x: tensor<?x3xf32>, %y: tensor<?x?xf32>) -> (tensor<?x3xf32>, tensor<?x?xf32>) {
  %a = "nn.neg"(%x) : (tensor<?x3xf32>) -> tensor<?x3xf32>
  return %a, %y : tensor<?x3xf32>, tensor<?x?xf32>
}
