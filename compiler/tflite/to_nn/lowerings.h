/* What the lowerings of TFLite's operators share. They see real numbers: the conversion dequantizes their
 * inputs, and applies the fused activation to their results and quantizes those. An absent input is NULL. */
#pragma once

#include "compiler/ir/module.h"
#include "compiler/nn/lower/lower.h"
#include "compiler/tflite/dialect.h"

/* The places of an option's choices. */
typedef enum {
    ACTIVATION_NONE,
    ACTIVATION_RELU,
    ACTIVATION_RELU_N1_TO_1,
    ACTIVATION_RELU6,
    ACTIVATION_TANH
} Activation;
enum { RELU_0_TO_1 = ACTIVATION_TANH + 2 }; /* past the last choice; only an operator of its own has it */

enum { ONE_STEP, SEQUENCE }; /* the variants of recurrent operators */

typedef enum {
    REAL,      /* on what its integers stand for */
    COPIES,    /* likewise, but its results have the scale of its data, whatever their types say */
    RAW,       /* on the integers themselves */
    LAYER,     /* real; its weights may be integers alone, and an integer bias has the scale of its sums */
    RECURRENT, /* real; its weights may be integers alone, and it applies its activation itself */
} Reading;

typedef struct {
    NodeLowering *lower;
    int variant;
    Reading reading;
    unsigned optional; /* the operands that may be absent */
} TflLowering;

extern const TflLowering tfl_lowerings[TFL_OP_COUNT + 1];

/* layers.c */
NodeLowering tfl_lower_conv, tfl_lower_depthwise_conv, tfl_lower_conv_transpose, tfl_lower_fully_connected,
    tfl_lower_batch_matmul, tfl_lower_pool, tfl_lower_l2_pool;
/* spectra.c: the row that counts for an operator on complex values; NULL for any other */
const TflLowering *tfl_complex_lowering(const Op *op);
bool tfl_is_complex(const Type *type);
/* recurrent.c */
NodeLowering tfl_lower_lstm, tfl_lower_rnn, tfl_lower_svdf;

Value *tfl_activate(Builder *b, int activation, Value *x);
/* An optional input: NULL also past the last. */
Value *tfl_input(const Node *node, int index);
/* x times the transposed weights, plus the bias unless that is NULL. */
Value *tfl_dense(Builder *b, Value *x, Value *weights, Value *bias);

/* The state of one run of the pass. Operators are left as they are while their nn ops are built, since
 * a subgraph may be converted several times. */
typedef struct {
    Context *context;
    Op *module;
    Map functions;
    Map input_types;  /* argument -> its quantized type, which it no longer has */
    Map globals;      /* a variable's name, in one map, */
    Map states;       /* or a tfl.pseudo_variable, in the other -> its nn.global */
    Map initialisers; /* those that were run */
    bool is_initialising;
    int depth;
} Converter;

/* A handle, and an absent operand, stand for themselves in `values`. */
bool tfl_convert_op(Converter *converter, Builder *b, const Op *op, Map *values);

/* control.c: operators whose results are given as they are. */
typedef bool ControlLowering(Converter *converter, Builder *b, const Op *op, Value *const *inputs,
                             Value **results);
ControlLowering *tfl_control_lowering(const Op *op); /* NULL for any other */
