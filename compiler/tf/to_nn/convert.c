/* Finds each op's row, checks what every lowering relies on, and drives the conversion of a module. */
#include <stdlib.h>

#include "compiler/nn/custom_call.h"
#include "compiler/nn/resize.h"
#include "compiler/tf/to_nn/lists.h"
#include "compiler/tf/to_nn/liveness.h"
#include "compiler/tf/to_nn/to_nn.h"

typedef struct {
    const char *name;
    int min_inputs, max_inputs, result_count;
    Value *(*lower)(Builder *b, const Node *node);
    int variant;
} Row;

static const Row rows[] = {
#define TF_OP(name, ...) {#name, __VA_ARGS__},
#include "compiler/tf/to_nn/ops.def"
#undef TF_OP
};

#define FUNCTIONALIZE_FIRST "the pass 'tf-functionalize-control-flow' must come first"

/* Why an op has no row, by a part of its name. The first that fits counts. */
static const struct {
    const char *part, *reason;
} obstacles[] = {
    {"PartitionedCall", "the pass 'inline' must come first"},
    {"Resource", "the pass 'tf-device-decompose-resource-ops' must come first, if it knows the op"},
    {"VariableOp", "the pass 'tf-device-decompose-resource-ops' must come first"},
    {"Assign", "only a variable itself can be assigned to; use resource variables"},
    {"Enter", FUNCTIONALIZE_FIRST},
    {"Merge", FUNCTIONALIZE_FIRST},
    {"Switch", FUNCTIONALIZE_FIRST},
    {"Random", "its result is random; export the model for inference"},
};

const char *tf_supported_op(size_t index)
{
    return index < COUNT_OF(rows) ? rows[index].name : NULL;
}

static int compare_name(const void *name, const void *row)
{
    return strcmp(name, ((const Row *)row)->name);
}

static const Row *row_of_type(const char *type)
{
    return bsearch(type, rows, COUNT_OF(rows), sizeof(Row), compare_name);
}

static const char *obstacle_of_type(const char *type)
{
    for (size_t i = 0; i < COUNT_OF(obstacles); i++)
        if (strstr(type, obstacles[i].part))
            return obstacles[i].reason;
    return NULL;
}

/* Ops on variables are left to the passes that know them, and what is random is the user's to supply. */
bool tf_may_be_custom(const char *type)
{
    const TfOp *known = tf_op_find(text_of(type));
    return !row_of_type(type) && known->role == TF_PLAIN &&
           !(known->type && obstacle_of_type(type) && !strstr(type, "Random"));
}

static const Row custom_row = {"", 0, ANY_COUNT, ANY_COUNT, tf_custom_call, 0};

static const Row *find_row(const Op *op)
{
    if (!op_in_dialect(op, "tf"))
        return NULL;
    const char *type = op->info->name + strlen("tf.");
    const Row *row = row_of_type(type);
    return !row && allows_custom_ops(op) && tf_may_be_custom(type) ? &custom_row : row;
}

static const char *find_obstacle(const Op *op)
{
    const char *type = op->info->name + strlen("tf."), *obstacle = obstacle_of_type(type);
    return obstacle                 ? obstacle
           : tf_may_be_custom(type) ? "not supported" ALLOW_CUSTOM_OPS_ADVICE
                                    : "not supported";
}

/* Whether the op may be given lists and handles, and may have no result. */
static bool is_structural(const Op *op)
{
    TfRole role = tf_op_row(op)->role;
    const char *name = op->info->name;
    return role == TF_BRANCH || role == TF_LOOP || role == TF_IDENTITY || strstr(name, "TensorList") ||
           strstr(name, "TensorArray") || strstr(name, "VariableOp");
}

static bool counts_fit(Context *context, const Op *op, const Row *row)
{
    if (row == &custom_row)
        return true;
    if (op->operand_count < row->min_inputs ||
        (row->max_inputs != ANY_COUNT && op->operand_count > row->max_inputs))
        return refuse(context, op, "it has %d operands, but takes %s%d", op->operand_count,
                      row->max_inputs == row->min_inputs ? "" : "at least ", row->min_inputs);
    if (row->result_count == ANY_COUNT
            ? op->result_count == 0 && (!is_structural(op) || op->operand_count == 0)
            : op->result_count != row->result_count)
        return refuse(context, op, "it cannot have %d results", op->result_count);
    return true;
}

static const char *name_of(Context *context, const Value *value)
{
    const Op *owner = value->producer ? NULL : value->block->parent;
    bool is_input = owner && owner->info == &function_info;
    return is_input ? function_port_name(context, owner, INPUTS, value->index) : value_source(value);
}

static bool types_fit(Context *context, const Op *op, Value *const *inputs)
{
    for (int i = 0; i < op->operand_count; i++) {
        /* Nothing is made for an operand that a branch or loop does not need. */
        if (!inputs[i] ||
            ((list_state(inputs[i]) != NO_LIST || tf_is_handle(inputs[i])) && is_structural(op)))
            continue;
        const Type *type = inputs[i]->type;
        if (!type->is_tensor || type->element == ELEMENT_OPAQUE || type->quantization)
            return refuse(context, op, "it works on %s", type->opaque ? type->opaque : type->text);
        if (type->shape.rank == UNRANKED)
            return refuse(context, op, "the rank of '%s' is unknown; give it with --input-shape",
                          name_of(context, inputs[i]));
    }
    for (int i = 0; i < op->attributes.count; i++) {
        const NamedAttr *attr = &op->attributes.items[i];
        if (attr->value->kind == ATTR_TYPE && attr->name[0] != '_' && !tf_knows_complex(op) &&
            !is_structural(op))
            return refuse(context, op, "it works on %s", attr->value->type->text);
    }
    return true;
}

void tf_check_name(Context *context, const Op *op)
{
    if (!find_row(op))
        refuse(context, op, "%s", find_obstacle(op));
}

/* `results` is zeroed, and has room for one even if the op has none. */
static bool lower_on(Builder *b, const Op *op, Value *const *inputs, Value **results, const Scope *scope)
{
    const Row *row = find_row(op);
    if (!row)
        return refuse(b->context, op, "%s", find_obstacle(op));
    if (!counts_fit(b->context, op, row) || !types_fit(b->context, op, inputs))
        return false;
    Node node = {op,      b->context,   inputs,       op->operand_count,
                 results, row->variant, scope->depth, .live = scope->live};
    results[0] = row->lower(b, &node);
    if (!results[0] || failed(b->context))
        return false;
    for (int i = 1; i < op->result_count; i++)
        if (!results[i] && node_uses_result(&node, i))
            return refuse(b->context, op, "its result %d, which serves training alone, is used", i);
    return true;
}

bool tf_lower_mapped(Builder *b, const Op *op, Scope *scope)
{
    Arena *arena = b->context->arena;
    Value **inputs = NEW_ARRAY(arena, Value *, op->operand_count + op->result_count + 1);
    Value **results = inputs + op->operand_count;
    for (int i = 0; i < op->operand_count; i++)
        inputs[i] = map_get_pointer(&scope->values, op->operands[i]);
    b->source = op->source;
    if (!lower_on(b, op, inputs, results, scope))
        return false;
    for (int i = 0; i < op->result_count; i++)
        *map_slot_pointer(arena, &scope->values, op->results[i]) = results[i];
    return true;
}

static bool lower(Builder *b, Op *op, Value **results)
{
    return lower_on(b, op, op->operands, op->result_count ? results : &(Value *){NULL}, &(Scope){0});
}

static void check_results(Context *context, const Op *function)
{
    Values results = function_results(function);
    for (int i = 0; i < results.count; i++)
        if (list_state(results.items[i]) != NO_LIST)
            report_error(context->diagnostics, value_source(results.items[i]),
                         "the output '%s' is a list of tensors; stack it in the model",
                         function_port_name(context, function, OUTPUTS, i));
}

static Lowering find_lowering(const Op *op)
{
    return find_row(op) ? lower : NULL;
}

typedef struct {
    Arena *arena;
    Map set;
} Names;

static void note_callee(void *user, const char *name)
{
    Names *callees = user;
    *map_slot(callees->arena, &callees->set, text_of(name)) = callees;
}

static bool is_needed(const Op *function, const Names *callees)
{
    return symbol_is_public(function) || map_get(&callees->set, text_of(symbol_name(function)));
}

/* A private function that only tf ops name is a branch: lowered where it is taken, and then of no more use.
 */
static void run(const PassContext *pass, Op *module)
{
    static const Conversion conversion = {
        .dialect = "tf", .goal = "converted", .find = find_lowering, .obstacle = find_obstacle};
    Context *context = pass->context;
    tf_drop_checks(context, module);
    tf_convert_globals(context, module);

    Names callees = {.arena = context->arena};
    FOR_EACH_NESTED_OP(op, module)
        if (!op_in_dialect(op, "tf") || (allows_custom_ops(module) && find_row(op) == &custom_row))
            op_visit_symbols(op, note_callee, &callees);
    FOR_EACH_FUNCTION(function, module)
        if (is_needed(function, &callees))
            convert_block(context, op_body(function), &conversion);
    report_refusals(context, conversion.goal);
    if (failed(context))
        return;
    FOR_EACH_FUNCTION(function, module)
        if (!is_needed(function, &callees))
            op_erase(context, function);
    erase_dead_ops(context, module);
    FOR_EACH_FUNCTION(function, module) {
        check_results(context, function);
        if (symbol_is_public(function))
            tf_unbind_handles(context, function);
    }
}

const Pass tf_to_nn_pass = {
    .name = "tf-to-nn",
    .summary = "Convert TensorFlow ops to nn, leaving out assertions and printing",
    .anchor = ANCHOR_MODULE,
    .run = run,
};
