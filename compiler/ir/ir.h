/* The IR: SSA values, ops and regions, as in MLIR. A region is one block, and may use the values around it.
 * Ops with side effects happen in the order in which they stand. Every edit goes through these functions,
 * which keep the use lists and count the change. */
#pragma once

#include "compiler/ir/attribute.h"

enum { MAX_REGION_DEPTH = 64 };

typedef struct Block Block;
typedef struct Builder Builder;
typedef struct Use Use;
typedef struct Value Value;

typedef struct {
    Value *const *items;
    int count;
} Values;

/* C leaves the order of the arguments open: at most one of them may build an op. */
#define VALUES(...) ((Values){(Value *const[]){__VA_ARGS__}, (int)COUNT_OF(((Value *const[]){__VA_ARGS__}))})
#define NO_VALUES ((Values){0})

enum {
    PURE = 1 << 0,        /* no side effects but those of its regions: may be merged, moved and dropped */
    READS = 1 << 1,       /* reads state and changes none: may be dropped, but not merged or moved */
    TERMINATOR = 1 << 2,  /* ends a block */
    CONSTANT = 1 << 3,    /* its result is its attribute "value" */
    CALL = 1 << 4,        /* a plain call of the function that its one symbol attribute names */
    SYMBOL = 1 << 5,      /* stands in the module and defines its attribute "sym_name" */
    ELEMENTWISE = 1 << 6, /* each result element depends on those at its place, after broadcasting */
    COMMUTATIVE = 1 << 7,
    /* Runs code from outside the model. It is PURE unless its attribute "has_side_effect" is set, and does
     * the same as the function that its attribute "decomposition" names, if it has one. */
    CUSTOM = 1 << 8,
};

enum { ANY_COUNT = -1 };

/* A list of these ends with a zeroed one. */
typedef struct {
    const char *name;
    AttrKind kind;
    bool required;
    double otherwise;    /* the value of an absent bool, int, float or element */
    const char *choices; /* of a string: "a|b|c", where an absent one is the first */
} AttrSpec;

/* What is known of every op of one name. */
struct OpInfo {
    const char *name; /* "nn.add" */
    const char *summary;
    int code; /* the row in its dialect's table */
    unsigned traits;
    int min_operands, max_operands, result_count, region_count; /* all but the first may be ANY_COUNT */
    const AttrSpec *attributes;
    bool any_attributes; /* others than those are fine too */
    /* Checks the operands and attributes, and gives the type of each result. May be NULL. It is called
     * with the counts and attribute kinds checked, and with ranked, computable operands. */
    void (*infer)(Context *context, Op *op, const Type **results);
    void (*evaluate)(Evaluation *evaluation);
    /* Builds the op's results from simpler ops, or declines and returns false before it builds any. */
    bool (*decompose)(Builder *builder, Op *op, Value **results);
};

struct Use {
    Op *user;
    int index;
    Use *previous, *next;
};

struct Value {
    const Type *type;
    Op *producer;  /* NULL for a block's argument */
    Block *block;  /* of an argument */
    int index;     /* among the results or arguments */
    Use *uses;     /* in no order that may reach an artifact */
    bool in_scope; /* for the verifier */
    uint32_t number;
    const char *name;    /* printed in place of the number, if the text that was read had one */
    uint32_t fact_epoch; /* with `fact`, for nn/known.c */
    struct Fact *fact;
};

struct Block {
    Op *parent;
    Value **arguments;
    int argument_count;
    size_t argument_capacity;
    Op *first, *last;
};

struct Op {
    const OpInfo *info;
    const char *source; /* the name of the model's node; may be "" */
    Value **operands, **results;
    Block **regions;
    int operand_count, result_count, region_count;
    Attrs attributes; /* sorted by name */
    Block *block;
    Op *previous, *next;
    Use *uses;           /* one for each operand */
    struct Ports *ports; /* the attributes of a function's arguments and results */
    bool erased;
};

/* The op of that name in the job's dialects. One of an unknown dialect may do anything; a name that a
 * known dialect lacks gives NULL. */
const OpInfo *op_info_find(Context *context, const char *name);
const Dialect *dialect_of_name(const Context *context, const char *name); /* NULL if it is not known */

/* An op in no block, with the given result types and empty regions. Nothing is checked. */
Op *op_create(Context *context, const OpInfo *info, const char *source, Values operands, Attrs attributes,
              const Type *const *result_types, int result_count, int region_count);
/* Puts an op before another, or with NULL at the block's end, taking it out of the block it was in. */
void op_insert(Context *context, Op *op, Block *block, Op *before);
/* Takes an op, whose results are no longer used, out of the IR with all that it holds. */
void op_erase(Context *context, Op *op);
void op_set_operand(Context *context, Op *op, int index, Value *value);
void op_set_operands(Context *context, Op *op, Values operands);
void op_set_attr(Context *context, Op *op, const char *name, const Attr *value); /* NULL removes it */
void op_set_source(Context *context, Op *op, const char *source);
/* A deep copy, in no block. `values` maps old values to new: operands are looked up in it, and the copy's
 * results and arguments are entered. */
Op *op_clone(Context *context, const Op *op, Map *values);

Value *block_add_argument(Context *context, Block *block, const Type *type);
void block_remove_argument(Context *context, Block *block, int index); /* an unused one */

void value_set_type(Context *context, Value *value, const Type *type);
void value_replace_uses(Context *context, Value *value, Value *replacement);
/* The constant that a CONSTANT op gives, else NULL. nn/known.h sees through computations too. */
const Constant *value_constant(const Value *value);
const char *value_source(const Value *value); /* its op's source, or an argument's interface name, or "" */

static inline bool value_has_one_use(const Value *value)
{
    return value->uses && !value->uses->next;
}

static inline int value_rank(const Value *value)
{
    return value->type->shape.rank;
}

static inline Values op_operands(const Op *op)
{
    return (Values){op->operands, op->operand_count};
}

static inline Values op_results(const Op *op)
{
    return (Values){op->results, op->result_count};
}

static inline Values block_arguments(const Block *block)
{
    return (Values){block->arguments, block->argument_count};
}

const AttrSpec *op_attr_spec(const OpInfo *info, const char *name); /* NULL if it has none */
bool op_in_dialect(const Op *op, const char *dialect);
unsigned op_traits(const Op *op); /* its kind's, with PURE for a CUSTOM op that is */
bool op_is_pure(const Op *op);    /* PURE, and so is all in its regions */
bool op_is_dead(const Op *op);    /* unused, and it changes no state */

/* Attributes by name. One that is absent, or of another kind, gives its spec's default, else zero or empty.
 */
const Attr *op_attr(const Op *op, const char *name); /* NULL if absent */
bool op_bool(const Op *op, const char *name);        /* a unit attribute counts as true */
int64_t op_int(const Op *op, const char *name);
double op_float(const Op *op, const char *name);
const char *op_string(const Op *op, const char *name); /* also of a symbol; "" if absent, even with choices */
int op_choice(const Op *op, const char *name);         /* the index among its spec's choices, or -1 */
Ints op_ints(const Op *op, const char *name);
Element op_element(const Op *op, const char *name);
const Constant *op_constant(const Op *op, const char *name);

/* Reports "'nn.add' " and the message, at the op's source. Returns false. */
bool op_error(Context *context, const Op *op, const char *format, ...) PRINTF_LIKE(3, 4);

/* The op after this one in a walk of all that `root` holds, an op coming before the contents of its regions.
 * Start with op = root. It also works from an op that was just erased. */
Op *op_walk_next(const Op *root, const Op *op);

/* The body may erase the current op or others, and ops that it inserts after the current one are visited. */
Op *op_next_alive(const Op *op);
#define FOR_EACH_OP(op, block) for (Op *op = (block)->first; op; op = op_next_alive(op))
#define FOR_EACH_NESTED_OP(op, root) for (Op *op = op_walk_next(root, root); op; op = op_walk_next(root, op))
#define FOR_EACH_USE(use, value) for (Use *use = (value)->uses; use; use = use->next)
