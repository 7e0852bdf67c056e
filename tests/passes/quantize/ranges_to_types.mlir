// RUN: smelt compile %s --pipeline annotate-quantization -o - | FileCheck --check-prefix=OWN
// RUN: smelt compile %s --pipeline annotate-quantization,propagate-quantization -o - | FileCheck --check-prefix=SHARED
// RUN: smelt compile %s --pipeline annotate-quantization,propagate-quantization,quantize -o - | FileCheck --check-prefix=DONE

// Each value's type follows from its own range, and the sine's result gets none.
// OWN: "nn.annotate"(%{{.*}}) {type = tensor<2x!quant.uniform<i8:f32, 1.0{{[0e+]*}}:-28>>}
// OWN: "nn.add"
// OWN-NEXT: "nn.annotate"{{.*}}<i8:f32, 2.0{{[0e+]*}}:-28>
// OWN: "nn.relu"
// OWN-NEXT: "nn.annotate"{{.*}}<i8:f32, 4.0{{[0e+]*}}:-128>
// OWN: "nn.sin"
// OWN-NEXT: return

// The sum takes the ReLU's type, and the tanh the one that LiteRT prescribes.
// SHARED: "nn.add"
// SHARED-NEXT: "nn.annotate"{{.*}}<i8:f32, 4.0{{[0e+]*}}:-128>
// SHARED: "nn.tanh"
// SHARED-NEXT: "nn.annotate"{{.*}}<i8:f32, {{0.0078125|7.8125}}

// The sum's integers saturate at 0, so the ReLU goes.
// DONE-NOT: nn.{{annotate|relu}}
// DONE: "nn.add"
// DONE-NOT: nn.{{annotate|relu}}
// DONE: "nn.sin"
func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
  %a = "nn.annotate"(%x) {min = -100.0 : f32, max = 155.0 : f32} : (tensor<2xf32>) -> tensor<2xf32>
  %sum = "nn.add"(%a, %a) : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  %b = "nn.annotate"(%sum) {min = -200.0 : f32, max = 310.0 : f32} : (tensor<2xf32>) -> tensor<2xf32>
  %relu = "nn.relu"(%b) : (tensor<2xf32>) -> tensor<2xf32>
  %c = "nn.annotate"(%relu) {min = 0.0 : f32, max = 1020.0 : f32} : (tensor<2xf32>) -> tensor<2xf32>
  %tanh = "nn.tanh"(%c) : (tensor<2xf32>) -> tensor<2xf32>
  %d = "nn.annotate"(%tanh) {min = 0.0 : f32, max = 1.0 : f32} : (tensor<2xf32>) -> tensor<2xf32>
  %sin = "nn.sin"(%d) : (tensor<2xf32>) -> tensor<2xf32>
  %e = "nn.annotate"(%sin) {min = 0.0 : f32, max = 1.0 : f32} : (tensor<2xf32>) -> tensor<2xf32>
  return %e : tensor<2xf32>
}
