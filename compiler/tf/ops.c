#include "compiler/tf/ops.h"

#include "compiler/tf/text/text.h"

#define BATCH_NORM_OUTPUTS "y,batch_mean,batch_variance,reserve_space_1,reserve_space_2"
#define SPARSE_OUTPUTS "output_indices,output_values,output_shape"

enum { WRITES = 0 };

/* Only the ops that are out of the ordinary. The first row that matches counts. */
static const TfOp rows[] = {
    {.traits = PURE},
    {"Const", PURE | CONSTANT, .role = TF_CONST},
    {"Identity", PURE, .role = TF_IDENTITY},
    {"IdentityN", PURE, .role = TF_IDENTITY, "output*T"},
    {"Snapshot", PURE, .role = TF_IDENTITY},
    {"Placeholder", READS, .role = TF_PLACEHOLDER},
    {"PlaceholderV2", READS, .role = TF_PLACEHOLDER},
    {"PlaceholderWithDefault", PURE, .role = TF_DEFAULTED},

    {"NoOp", PURE, .role = TF_DIAGNOSTIC, ""},
    {"Assert", PURE, .role = TF_DIAGNOSTIC, ""},
    {"PrintV2", PURE, .role = TF_DIAGNOSTIC, ""},
    {"ControlTrigger", PURE, .role = TF_DIAGNOSTIC, ""},
    {"DisableCopyOnRead", PURE, .role = TF_DIAGNOSTIC, ""},
    {"Print", PURE, .role = TF_PRINTING_COPY},
    {"CheckNumerics*", PURE, .role = TF_PLAIN},

    {"PartitionedCall", PURE | CALL, .role = TF_CALL, "output*Tout"},
    {"StatefulPartitionedCall", CALL, .role = TF_CALL, "output*Tout"},
    {"If", WRITES, .role = TF_BRANCH, "output*Tout"},
    {"Case", WRITES, .role = TF_BRANCH, "output*Tout"},
    {"While", WRITES, .role = TF_LOOP, "output*T"},
    {"StatelessIf", PURE, .role = TF_BRANCH, "output*Tout"},
    {"StatelessCase", PURE, .role = TF_BRANCH, "output*Tout"},
    {"StatelessWhile", PURE, .role = TF_LOOP, "output*T"},
    {"Switch", PURE, .role = TF_SWITCH, "output_false,output_true"},
    {"RefSwitch", PURE, .role = TF_SWITCH, "output_false,output_true"},
    {"Merge", PURE, .role = TF_MERGE, "output,value_index", "-i"},
    {"RefMerge", PURE, .role = TF_MERGE, "output,value_index", "-i"},
    {"NextIteration", PURE, .role = TF_LOOP_BACK},
    {"RefNextIteration", PURE, .role = TF_LOOP_BACK},

    {"VarHandleOp", PURE, .role = TF_VARIABLE},
    {"Variable", READS, .role = TF_REF_VARIABLE},
    {"VariableV2", READS, .role = TF_REF_VARIABLE},
    {"ReadVariableOp", READS, .role = TF_READER},
    {"ResourceGather", READS, .role = TF_READER},
    {"ResourceGatherNd", READS, .role = TF_READER},
    {"VariableShape", READS, .role = TF_READER, .result_types = "i"},
    {"VarIsInitializedOp", READS, .role = TF_READER, .result_types = "b"},
    {"AssignVariableOp", WRITES, .outputs = ""},
    {"AssignAddVariableOp", WRITES, .outputs = ""},
    {"AssignSubVariableOp", WRITES, .outputs = ""},
    {"DestroyResourceOp", WRITES, .outputs = ""},
    {"ResourceCountUpTo", WRITES, .role = TF_PLAIN},
    {"Resource*", WRITES, .outputs = ""},

    {"IsVariableInitialized", READS, TF_REF_OP, .result_types = "b", "VarIsInitializedOp"},
    {"Assign", WRITES, TF_REF_OP, .resource_form = "AssignVariableOp"},
    {"AssignAdd", WRITES, TF_REF_OP, .resource_form = "AssignAddVariableOp"},
    {"AssignSub", WRITES, TF_REF_OP, .resource_form = "AssignSubVariableOp"},
    {"ScatterUpdate", WRITES, TF_REF_OP, .resource_form = "ResourceScatterUpdate"},
    {"ScatterAdd", WRITES, TF_REF_OP, .resource_form = "ResourceScatterAdd"},
    {"ScatterSub", WRITES, TF_REF_OP, .resource_form = "ResourceScatterSub"},
    {"ScatterMul", WRITES, TF_REF_OP, .resource_form = "ResourceScatterMul"},
    {"ScatterDiv", WRITES, TF_REF_OP, .resource_form = "ResourceScatterDiv"},
    {"ScatterMin", WRITES, TF_REF_OP, .resource_form = "ResourceScatterMin"},
    {"ScatterMax", WRITES, TF_REF_OP, .resource_form = "ResourceScatterMax"},
    {"ScatterNdUpdate", WRITES, TF_REF_OP, .resource_form = "ResourceScatterNdUpdate"},
    {"ScatterNdAdd", WRITES, TF_REF_OP, .resource_form = "ResourceScatterNdAdd"},
    {"ScatterNdSub", WRITES, TF_REF_OP, .resource_form = "ResourceScatterNdSub"},
    {"ScatterNdMin", WRITES, TF_REF_OP, .resource_form = "ResourceScatterNdMin"},
    {"ScatterNdMax", WRITES, TF_REF_OP, .resource_form = "ResourceScatterNdMax"},
    {"StridedSliceAssign", WRITES, TF_REF_OP, .resource_form = "ResourceStridedSliceAssign"},
    {"CountUpTo", WRITES, .role = TF_PLAIN},
    {"Apply*", WRITES, .role = TF_PLAIN},
    {"SparseApply*", WRITES, .role = TF_PLAIN},

    {"Random*", READS, .role = TF_PLAIN},
    {"TruncatedNormal", READS, .role = TF_PLAIN},
    {"ParameterizedTruncatedNormal", READS, .role = TF_PLAIN},
    {"Multinomial", READS, .result_types = "l"},
    {"Timestamp", READS, .role = TF_PLAIN},
    {"Stateful*", WRITES, .role = TF_PLAIN},
    {"Rng*", WRITES, .role = TF_PLAIN},
    {"HashTable*", READS, .role = TF_PLAIN},
    {"Mutable*", READS, .role = TF_PLAIN},
    {"LookupTableFind*", READS, .role = TF_PLAIN},
    {"LookupTableSize*", READS, .result_types = "l"},
    {"LookupTableExport*", READS, .outputs = "keys,values"},
    {"LookupTable*", WRITES, .outputs = ""},
    {"InitializeTable*", WRITES, .outputs = ""},
    {"TensorArrayV3", READS, .outputs = "handle,flow"},
    {"TensorArrayConcat*", READS, .outputs = "value,lengths", "-l"},
    {"TensorArrayClose*", PURE, .role = TF_DIAGNOSTIC, ""},
    {"TensorArray*", READS, .role = TF_PLAIN},
    {"Queue*", WRITES, .role = TF_PLAIN},
    {"Iterator*", WRITES, .role = TF_PLAIN},
    {"PyFunc", WRITES, .outputs = "output*Tout"},
    {"EagerPyFunc", WRITES, .outputs = "output*Tout"},
    {"RestoreV2", READS, .outputs = "tensors*dtypes"},
    {"Save*", WRITES, .outputs = ""},
    {"MergeV2Checkpoints", WRITES, .outputs = ""},
    {"Write*", WRITES, .outputs = ""},

    {"Equal", PURE, .result_types = "b"},
    {"NotEqual", PURE, .result_types = "b"},
    {"ApproximateEqual", PURE, .result_types = "b"},
    {"Less*", PURE, .result_types = "b"},
    {"Greater*", PURE, .result_types = "b"},
    {"Logical*", PURE, .result_types = "b"},
    {"IsNan", PURE, .result_types = "b"},
    {"IsInf", PURE, .result_types = "b"},
    {"IsFinite", PURE, .result_types = "b"},
    {"InTopK*", PURE, .result_types = "b"},
    {"Shape", PURE, .result_types = "i"},
    {"Size", PURE, .result_types = "i"},
    {"Rank", PURE, .result_types = "i"},
    {"ArgMax", PURE, .result_types = "l"},
    {"ArgMin", PURE, .result_types = "l"},
    {"Where", PURE, .result_types = "l"},

    {"ApproxTopK", PURE, .outputs = "values,indices", "-i"},
    {"BlockLSTM", PURE, .outputs = "i,cs,f,o,ci,co,h"},
    {"BlockLSTMV2", PURE, .outputs = "i,cs,f,o,ci,co,h"},
    {"BroadcastGradientArgs", PURE, .outputs = "r0,r1"},
    {"CombinedNonMaxSuppression", PURE, .outputs = "nmsed_boxes,nmsed_scores,nmsed_classes,valid_detections",
     "---i"},
    {"ConcatOffset", PURE, .outputs = "offset*N", "i"},
    {"DecodeWav", PURE, .outputs = "audio,sample_rate", "-i"},
    {"DynamicPartition", PURE, .outputs = "outputs*num_partitions"},
    {"FusedBatchNorm", PURE, .outputs = BATCH_NORM_OUTPUTS},
    {"FusedBatchNormV2", PURE, .outputs = BATCH_NORM_OUTPUTS},
    {"FusedBatchNormV3", PURE, .outputs = BATCH_NORM_OUTPUTS ",reserve_space_3"},
    {"FractionalAvgPool", PURE, .outputs = "output,row_pooling_sequence,col_pooling_sequence", "-ll"},
    {"FractionalMaxPool", PURE, .outputs = "output,row_pooling_sequence,col_pooling_sequence", "-ll"},
    {"GRUBlockCell", PURE, .outputs = "r,u,c,h"},
    {"LSTMBlockCell", PURE, .outputs = "i,cs,f,o,ci,co,h"},
    {"ListDiff", PURE, .outputs = "out,idx", "-i"},
    {"LogMatrixDeterminant", PURE, .outputs = "sign,log_abs_determinant"},
    {"Lu", PURE, .outputs = "lu,p", "-i"},
    {"MaxPoolWithArgmax", PURE, .outputs = "output,argmax", "-l"},
    {"NonMaxSuppressionV4", PURE, .outputs = "selected_indices,valid_outputs", "ii"},
    {"NonMaxSuppressionV5", PURE, .outputs = "selected_indices,selected_scores,valid_outputs", "i-i"},
    {"NonMaxSuppression*", PURE, .result_types = "i"},
    {"OptionalGetValue", PURE, .outputs = "components*output_types"},
    {"Qr", PURE, .outputs = "q,r"},
    {"QuantizeV2", PURE, .outputs = "output,output_min,output_max"},
    {"SelfAdjointEigV2", PURE, .outputs = "e,v"},
    {"ShapeN", PURE, .outputs = "output*N", "i"},
    {"SoftmaxCrossEntropyWithLogits", PURE, .outputs = "loss,backprop"},
    {"SparseSoftmaxCrossEntropyWithLogits", PURE, .outputs = "loss,backprop"},
    {"SparseConcat", PURE, .outputs = SPARSE_OUTPUTS, "l-l"},
    {"SparseSlice", PURE, .outputs = SPARSE_OUTPUTS, "l-l"},
    {"SparseReshape", PURE, .outputs = "output_indices,output_shape", "ll"},
    {"Split", PURE, .outputs = "output*num_split"},
    {"SplitV", PURE, .outputs = "output*num_split"},
    {"StatelessRandomGetKeyCounter", PURE, .outputs = "key,counter"},
    {"StatelessRandomGetKeyCounterAlg", PURE, .outputs = "key,counter,alg"},
    {"Svd", PURE, .outputs = "s,u,v"},
    {"TensorListConcat", PURE, .outputs = "tensor,lengths", "-l"},
    {"TensorListConcatV2", PURE, .outputs = "tensor,lengths", "-l"},
    {"TensorListPopBack", PURE, .outputs = "output_handle,tensor"},
    {"TopK", PURE, .outputs = "values,indices", "-i"},
    {"TopKV2", PURE, .outputs = "values,indices", "-i"},
    {"Unique", PURE, .outputs = "y,idx", "-i"},
    {"UniqueV2", PURE, .outputs = "y,idx", "-i"},
    {"UniqueWithCounts*", PURE, .outputs = "y,idx,count", "-ii"},
    {"Unpack", PURE, .outputs = "output*num"},
    {"XlaCallModule", PURE, .outputs = "output*Tout"},
};

static bool matches(const char *pattern, Text type)
{
    size_t same = 0;
    while (same < type.size && pattern[same] != '\0' && pattern[same] == type.data[same])
        same++;
    return pattern[same] == '*' || (pattern[same] == '\0' && same == type.size);
}

const TfOp *tf_op_find(Text type)
{
    for (size_t i = 1; i < COUNT_OF(rows); i++)
        if (matches(rows[i].type, type))
            return &rows[i];
    return &rows[0];
}

const TfOp *tf_op_row(const Op *op)
{
    return &rows[op_in_dialect(op, "tf") ? op->info->code : 0];
}

static OpInfo *open_op_info(Context *context, const char *name, unsigned traits)
{
    OpInfo *info = NEW(context->arena, OpInfo);
    *info = (OpInfo){.name = text_to_string(context->arena, text_of(name)),
                     .summary = "",
                     .traits = traits,
                     .max_operands = ANY_COUNT,
                     .result_count = ANY_COUNT,
                     .region_count = ANY_COUNT,
                     .any_attributes = true};
    return info;
}

static const OpInfo *find_tf_op(Context *context, const char *name)
{
    static const AttrSpec call_attributes[] = {{.name = "f", .kind = ATTR_SYMBOL, .required = true}, {0}};
    const TfOp *row = tf_op_find(text_of(name + strlen("tf.")));
    OpInfo *info = open_op_info(context, name, row->traits);
    info->code = (int)(row - rows);
    if (row->role == TF_CALL)
        info->attributes = call_attributes;
    if (row->role == TF_CONST || row->role == TF_READER)
        info->result_count = 1;
    if (row->role == TF_READER || row->role == TF_BRANCH)
        info->min_operands = 1;
    if (row->role != TF_PLAIN)
        info->region_count = 0;
    return info;
}

static const OpInfo *find_saved_model_op(Context *context, const char *name)
{
    static const AttrSpec attributes[] = {{.name = "sym_name", .kind = ATTR_STRING, .required = true}, {0}};
    static const OpInfo global_tensor = {.name = TF_GLOBAL_TENSOR,
                                         .summary = "A variable and its first value",
                                         .traits = SYMBOL,
                                         .attributes = attributes,
                                         .any_attributes = true};
    return string_equal(name, TF_GLOBAL_TENSOR) ? &global_tensor : open_op_info(context, name, WRITES);
}

const Dialect tf_dialect = {.name = "tf", .find_op = find_tf_op, .adopt = tf_adopt_text};
const Dialect tf_saved_model_dialect = {.name = "tf_saved_model", .find_op = find_saved_model_op};

const Type *tf_unranked(Context *context, const Type *type)
{
    return type->shape.rank == UNRANKED ? type : type_with_shape(context, type, UNRANKED_SHAPE);
}

bool tf_is_handle(const Value *value)
{
    const char *element = value->type->opaque;
    return element && text_starts_with(text_of(element), "!tf_type.resource");
}

Value *tf_build(Builder *b, const char *name, Values operands, Attrs attributes, const Type *type)
{
    Op *op = build_typed(b, op_info_find(b->context, name), operands, attributes, &type, type ? 1 : 0);
    return type ? op->results[0] : NULL;
}

Value *tf_build_constant(Builder *b, const Constant *constant)
{
    return tf_build(b, "tf.Const", NO_VALUES, ATTRS({"value", attr_constant(b->context, constant)}),
                    constant->type);
}
