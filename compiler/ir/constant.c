#include "compiler/ir/constant.h"

#include "compiler/ir/ir.h"

/* Up to this size a result is cheaper to keep than to compute again. The limit on a recipe's steps bounds
 * both the depth of its evaluation and the work repeated where recipes share parts. */
enum { EAGER_BYTES = 8 * 1024, MAX_RECIPE_STEPS = 16 };

typedef struct Recipe {
    Op op;
    const Constant *const *inputs;
    const Type *const *types;
    int result, steps;
} Recipe;

static bool is_small(const Type *type)
{
    return type_count(type) <= SMALL_CONSTANT_ELEMENTS;
}

/* Of a small constant or a splat. The key is the type's address and then the data. */
static const Constant *intern(Context *context, const Type *type, const void *data, size_t size)
{
    enum { HEADER = 16 };
    char key[HEADER + SMALL_CONSTANT_ELEMENTS * sizeof(double)] = {0};
    memcpy(key, (const void *)&type, sizeof(const Type *));
    if (size)
        memcpy(key + HEADER, data, size);
    Constant *constant = map_get(&context->small_constants, (Text){key, HEADER + size});
    if (!constant) {
        char *kept = arena_copy(context->arena, key, HEADER + size);
        constant = NEW(context->arena, Constant);
        *constant = (Constant){.type = type, .data = kept + HEADER, .is_splat = !is_small(type)};
        *map_slot(context->arena, &context->small_constants, (Text){kept, HEADER + size}) = constant;
    }
    return constant;
}

const Constant *constant_view(Context *context, const Type *type, const void *data)
{
    if (is_small(type))
        return intern(context, type, data, type_bytes(type));
    Constant *constant = NEW(context->arena, Constant);
    *constant = (Constant){.type = type, .data = data};
    return constant;
}

const Constant *constant_copy(Context *context, const Type *type, const void *data)
{
    return constant_view(context, type,
                         is_small(type) ? data : arena_copy(context->arena, data, type_bytes(type)));
}

static void fill(char *data, size_t bytes, const void *element, size_t element_size)
{
    if (bytes)
        memcpy(data, element, element_size);
    for (size_t done = element_size; done < bytes; done *= 2)
        memcpy(data + done, data, done < bytes - done ? done : bytes - done);
}

const Constant *constant_splat(Context *context, const Type *type, const void *element)
{
    size_t size = element_info[type->element].size;
    if (!is_small(type))
        return intern(context, type, element, size);
    char data[SMALL_CONSTANT_ELEMENTS * sizeof(double)];
    fill(data, type_bytes(type), element, size);
    return intern(context, type, data, type_bytes(type));
}

const Constant *constant_filled(Context *context, const Type *type, double value)
{
    Scalar scalar;
    Tensor element = scalar_tensor(&scalar, type->element);
    tensor_set_float(&element, 0, value);
    return constant_splat(context, type, element.data);
}

const Constant *constant_integers(Context *context, const Type *type, const int64_t *values)
{
    Tensor tensor = {type, arena_allocate(context->arena, type_bytes(type), 1)};
    for (int64_t i = 0, count = type_count(type); i < count; i++)
        tensor_set_integer(&tensor, i, values[i]);
    return constant_view(context, type, tensor.data);
}

const Constant *constant_floats(Context *context, const Type *type, const double *values)
{
    Tensor tensor = {type, arena_allocate(context->arena, type_bytes(type), 1)};
    for (int64_t i = 0, count = type_count(type); i < count; i++)
        tensor_set_float(&tensor, i, values[i]);
    return constant_view(context, type, tensor.data);
}

const Constant *constant_elided(Context *context, const Type *type, const char *name)
{
    Constant *constant = NEW(context->arena, Constant);
    *constant = (Constant){.type = type, .is_elided = true, .name = name};
    return constant;
}

static OpenConstant open_scratch(Context *context, const Type *type)
{
    void *data = scratch_allocate(context->arena, type_bytes(type), 1);
    return (OpenConstant){{type, data}, data};
}

static OpenConstant evaluate_recipe(Context *context, const Recipe *recipe)
{
    Arena *arena = context->arena;
    const Op *op = &recipe->op;
    OpenConstant *opened = NEW_ARRAY(arena, OpenConstant, op->operand_count);
    Tensor *inputs = NEW_ARRAY(arena, Tensor, op->operand_count),
           *outputs = NEW_ARRAY(arena, Tensor, op->result_count);
    for (int i = 0; i < op->operand_count; i++) {
        opened[i] = constant_open(context, recipe->inputs[i]);
        inputs[i] = opened[i].tensor;
    }
    for (int i = 0; i < op->result_count; i++)
        outputs[i] = open_scratch(context, recipe->types[i]).tensor;
    if (keep_going(context))
        op->info->evaluate(&(Evaluation){context, op, inputs, outputs});
    for (int i = 0; i < op->operand_count; i++)
        constant_close(context, &opened[i]);
    for (int i = 0; i < op->result_count; i++)
        if (i != recipe->result)
            scratch_release(arena, outputs[i].data);
    Tensor result = outputs[recipe->result];
    if (failed(context))
        memset(result.data, 0, type_bytes(result.type));
    return (OpenConstant){result, result.data};
}

static const Constant *make_recipe(Context *context, Recipe recipe)
{
    const Type *type = recipe.types[recipe.result];
    size_t operand_count = (size_t)recipe.op.operand_count, result_count = (size_t)recipe.op.result_count;
    for (size_t i = 0; i < operand_count; i++) {
        if (recipe.inputs[i]->is_elided)
            return is_small(type) ? NULL : constant_elided(context, type, NULL);
        recipe.steps += recipe.inputs[i]->recipe ? recipe.inputs[i]->recipe->steps : 0;
    }
    if (type_bytes(type) <= EAGER_BYTES || recipe.steps > MAX_RECIPE_STEPS) {
        OpenConstant open = evaluate_recipe(context, &recipe);
        const Constant *constant = failed(context) ? NULL : constant_copy(context, type, open.tensor.data);
        constant_close(context, &open);
        return constant;
    }
    recipe.inputs = arena_copy(context->arena, recipe.inputs, operand_count * sizeof(Constant *));
    recipe.types = arena_copy(context->arena, recipe.types, result_count * sizeof(Type *));
    Constant *constant = NEW(context->arena, Constant);
    *constant = (Constant){.type = type, .recipe = arena_copy(context->arena, &recipe, sizeof recipe)};
    return constant;
}

const Constant *constant_recipe(Context *context, const Op *op, const Constant *const *inputs,
                                const Type *const *types, int result)
{
    Op bare = {.info = op->info,
               .source = op->source,
               .attributes = op->attributes,
               .operand_count = op->operand_count,
               .result_count = op->result_count};
    Recipe recipe = {bare, inputs, types, result, 1};
    if (is_small(types[result]))
        return make_recipe(context, recipe);

    Buffer key = {.arena = context->arena};
    const void *head[] = {op->info, types[result]};
    int counts[] = {op->operand_count, op->result_count, result};
    buffer_append(&key, head, sizeof head);
    buffer_append(&key, counts, sizeof counts);
    buffer_append(&key, inputs, (size_t)op->operand_count * sizeof(Constant *));
    attrs_append_key(&key, op->attributes);
    void **slot = map_slot(context->arena, &context->recipes, (Text){key.data, key.size});
    if (!*slot)
        *slot = (void *)make_recipe(context, recipe);
    return *slot;
}

OpenConstant constant_open(Context *context, const Constant *constant)
{
    const Type *type = constant->type;
    size_t element_size = element_info[type->element].size;
    if (constant->recipe)
        return evaluate_recipe(context, constant->recipe);
    if (!constant->is_elided && !constant->is_splat && (uintptr_t)constant->data % element_size == 0)
        return (OpenConstant){{type, (void *)constant->data}, NULL};

    OpenConstant open = open_scratch(context, type);
    if (constant->is_elided) {
        report_error(
            context->diagnostics, NULL,
            "the data of a %s constant was elided from this dump, so it can go through passes but not "
            "become an artifact; 'smelt ir --full' gives a dump with its constants",
            type->text);
        memset(open.scratch, 0, type_bytes(type));
    } else if (constant->is_splat) {
        fill(open.scratch, type_bytes(type), constant->data, element_size);
    } else {
        memcpy(open.scratch, constant->data, type_bytes(type));
    }
    return open;
}

void constant_close(Context *context, OpenConstant *open)
{
    scratch_release(context->arena, open->scratch);
    *open = (OpenConstant){0};
}

bool constant_is_uniform(Context *context, const Constant *constant, double *value)
{
    size_t size = element_info[constant->type->element].size, bytes = type_bytes(constant->type);
    if (constant->is_elided || !bytes)
        return false;
    OpenConstant open = constant->recipe ? constant_open(context, constant) : (OpenConstant){0};
    const char *data = constant->recipe ? open.tensor.data : constant->data;
    bool is_uniform = constant->is_splat || memcmp(data, data + size, bytes - size) == 0;
    if (is_uniform && value) {
        Scalar scalar;
        Tensor first = scalar_tensor(&scalar, constant->type->element);
        memcpy(first.data, data, size);
        *value = tensor_get_float(&first, 0);
    }
    constant_close(context, &open);
    return is_uniform;
}

Tensor *evaluation_allocate(Evaluation *evaluation, int output, Shape shape)
{
    Tensor *tensor = &evaluation->outputs[output];
    *tensor =
        open_scratch(evaluation->context, type_with_shape(evaluation->context, tensor->type, shape)).tensor;
    return tensor;
}
